package state

// appliedBy holds, by kind and name, the set whose apply last stored a resource.
// A resource belongs to one set, so moving it to another saves it from the first's prune.
var appliedBy = newTable("applied-by", "applied resource", keepBytes, decodeText)

func (r Ref) key() string { return joinKey(string(r.Kind), r.Name) }

// JoinSet records that an apply of the set stored the resource.
func (tx *Tx) JoinSet(set string, resource Ref) { appliedBy.PutData(tx, resource.key(), []byte(set)) }

// resourceTables names the table that holds each kind's resources.
var resourceTables = map[tableID]Kind{
	"clusters": KindCluster, "intents": KindIntent, "deployments": KindDeployment,
	"override-sets": KindOverrides, "config-sets": KindConfigSet, "apps": KindApp,
}

// leaveSet takes a deleted resource out of its set, however it was deleted, so that
// a new one of the same name is not pruned in its place.
func leaveSet(tx *Tx, table tableID, key string) {
	if kind, ok := resourceTables[table]; ok {
		appliedBy.Delete(tx, Ref{Kind: kind, Name: displayName(key)}.key())
	}
}

// SetMembers returns the names, in order, of the resources of a kind that the set stored.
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
