package topology

import (
	"iter"
	"maps"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/tosca"
	"github.com/berth-io/berth/server/internal/value"
)

// mapState is the plainest State there can be.
type mapState struct {
	pools    map[string]Pool
	reported map[string]map[ID]*value.Value
	services map[string]*View
}

func newMapState() *mapState {
	return &mapState{pools: map[string]Pool{}, reported: map[string]map[ID]*value.Value{}, services: map[string]*View{}}
}

func (s *mapState) Pool(governor string) (Pool, bool) {
	pool, ok := s.pools[governor]
	return pool, ok
}
func (s *mapState) Reported(node string, id ID) *value.Value { return s.reported[node][id] }
func (s *mapState) AllReported(node string) iter.Seq[*value.Value] {
	return maps.Values(s.reported[node])
}
func (s *mapState) Service(templateName string) *View { return s.services[templateName] }

func (s *mapState) report(node string, id ID, attributes *value.Value) {
	if s.reported[node] == nil {
		s.reported[node] = map[ID]*value.Value{}
	}
	s.reported[node][id] = attributes
}

func (s *mapState) apply(changes Changes) {
	for governor, pool := range changes.Pools {
		if delete(s.pools, governor); pool != nil {
			s.pools[governor] = *pool
		}
	}
	for node, ids := range changes.Gone {
		maps.DeleteFunc(s.reported[node], func(id ID, _ *value.Value) bool { return ids.Contains(id) })
	}
}

func loadText(text string, lim limits.Limits) (*Deployment, problem.List, error) {
	return Load(tosca.Bundle{Entry: "t.yaml", Files: []tosca.File{{Name: "t.yaml", Data: text}}}, nil, lim)
}

func mustLoad(t testing.TB, text string) (*View, *mapState) {
	t.Helper()
	d, _, err := loadText(text, limits.Default())
	require.NoError(t, err)
	state := newMapState()
	return &View{Deployment: d, State: state}, state
}
