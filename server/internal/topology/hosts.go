package topology

// linkHosts gives each node its host, and numbers the forest that results.
func (c *compiler) linkHosts() {
	for e, target := range c.edges() {
		if e.requirement.Hosts && e.source.host == nil {
			e.source.host, e.source.hostedBy = target, e.requirement
		}
	}
	c.cutHostCycles()
	c.numberForest()
}

// cutHostCycles reports each cycle and opens it, so that the other checks can still run.
func (c *compiler) cutHostCycles() {
	reachedFrom := make([]*Node, len(c.nodes))
	for _, start := range c.nodes {
		n := start
		for n != nil && reachedFrom[n.rank] == nil {
			reachedFrom[n.rank], n = start, n.host
		}
		if n == nil || reachedFrom[n.rank] != start {
			continue
		}
		cycle := cycleFrom(n, (*Node).Host)
		c.faults.Add(n.hostedBy.Place.Pos(), "node %q is hosted on itself, in a cycle: %s on %q",
			n.Name(), abridge(quotedNames(cycle), " on "), n.Name())
		n.host, n.hostedBy = nil, nil
	}
}

// numberForest lists the nodes depth first, which makes all that a node hosts one slice.
func (c *compiler) numberForest() {
	firstGuest, nextGuest := make([]*Node, len(c.nodes)), make([]*Node, len(c.nodes))
	for _, n := range c.nodes {
		if n.host != nil {
			firstGuest[n.host.rank], nextGuest[n.rank] = n, firstGuest[n.host.rank]
		}
	}
	c.preorder = make([]*Node, 0, len(c.nodes))
	enter := func(n *Node, depth int32) {
		n.enter, n.depth = int32(len(c.preorder)), depth
		c.preorder = append(c.preorder, n)
	}
	for _, n := range c.nodes {
		if n.host != nil {
			continue
		}
		for enter(n, 0); n != nil; {
			if guest := firstGuest[n.rank]; guest != nil {
				firstGuest[n.rank] = nextGuest[guest.rank]
				enter(guest, n.depth+1)
				n = guest
			} else {
				n.exit, n = int32(len(c.preorder)), n.host
			}
		}
	}
}
