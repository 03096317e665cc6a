package state

// appliedBy holds, by kind and name, the set whose apply last stored a resource.
// A resource belongs to one set, so moving it to another saves it from the first's prune.
var appliedBy = newTable("applied-by", "applied resource", keepBytes, decodeText)

func (r Ref) key() string { return joinKey(string(r.Kind), r.Name) }

// JoinSet records that an apply of the set stored the resource.
func (tx *Tx) JoinSet(set string, resource Ref) { appliedBy.PutData(tx, resource.key(), []byte(set)) }

// LeaveSet forgets which set stored the resource.
func (tx *Tx) LeaveSet(resource Ref) { appliedBy.Delete(tx, resource.key()) }

// SetMembers returns the names, in order, of the resources of a kind that the set stored.
// One that was deleted since may be among them.
func (s *Snapshot) SetMembers(set string, kind Kind) ([]string, error) {
	var names []string
	for found := range appliedBy.Scan(s, under(string(kind)), "") {
		owner, err := found.Value()
		if err != nil {
			return nil, err
		}
		if owner == set {
			names = append(names, splitKey(found.Name)[1])
		}
	}
	return names, nil
}
