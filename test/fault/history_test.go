//go:build unix

package fault_test

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/test/internal/berthproc"
)

// history is every operation that was answered, with when it began and ended.
type history struct {
	began    time.Time
	baseline int64

	mu         sync.Mutex
	operations []porcupine.Operation
}

func (h *history) add(caller int, called time.Time, a answer) {
	op := porcupine.Operation{ClientId: caller, Output: a, Call: int64(called.Sub(h.began)), Return: int64(time.Since(h.began))}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.operations = append(h.operations, op)
}

// notLinearizable returns the objects whose operations fit no order. A history is
// linearizable if that of each object is.
func (h *history) notLinearizable(t *testing.T) (objects []string) {
	byObject := map[string][]porcupine.Operation{}
	for _, op := range h.operations {
		object := op.Output.(answer).object
		byObject[object] = append(byObject[object], op)
	}
	for _, object := range slices.Sorted(maps.Keys(byObject)) {
		initial := initialModel(object)
		initial.revision = h.baseline
		specification := porcupine.Model{
			Init: func() any { return initial },
			Step: func(before, _, output any) (bool, any) {
				after, possible := output.(answer).step(before.(model))
				return possible, after
			},
			DescribeOperation: func(_, output any) string { return output.(answer).text },
		}
		result := porcupine.CheckOperationsTimeout(specification, byObject[object], berthproc.Patience)
		require.NotEqual(t, porcupine.Unknown, result, "checking the %d operations on %s took too long", len(byObject[object]), object)
		if result == porcupine.Illegal {
			objects = append(objects, object)
			_, info := porcupine.CheckOperationsVerbose(specification, byObject[object], berthproc.Patience)
			assert.NoError(t, porcupine.VisualizePath(specification, info, filepath.Join(t.ArtifactDir(), object+".html")))
		}
	}
	return objects
}

// events returns the event of each acknowledged write, in order.
func (h *history) events() (events []event) {
	for _, op := range h.operations {
		if e := op.Output.(answer).event; e.revision != 0 {
			events = append(events, e)
		}
	}
	slices.SortFunc(events, func(a, b event) int { return cmp.Compare(a.revision, b.revision) })
	return events
}
