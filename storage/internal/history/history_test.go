package history

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/storage"
)

func TestHistoryIsBounded(t *testing.T) {
	const commits = 2*MaxCommits + 7
	for name, c := range map[string]struct{ valueBytes, kept int }{
		"by count":           {1, MaxCommits},
		"by bytes":           {1 << 20, 15},
		"but keeps the last": {2 * MaxBytes, 1},
	} {
		t.Run(name, func(t *testing.T) {
			h, value := New(0), make([]byte, c.valueBytes)
			for revision := range storage.Revision(commits) {
				h.Append(storage.Change{Revision: revision + 1, Puts: []storage.Entry{{Key: "k", Value: value}}})
			}
			held := 0
			for _, change := range h.ring {
				held += len(change.Puts)
			}
			assert.Equal(t, c.kept, held)
			oldest := storage.Revision(commits - c.kept + 1)
			change, err := h.await(t.Context(), oldest)
			require.NoError(t, err, "revision %d", oldest)
			assert.Equal(t, oldest, change.Revision, "revision %d", oldest)
			_, err = h.await(t.Context(), oldest-1)
			assert.ErrorIs(t, err, storage.ErrCompacted, "revision %d", oldest-1)
		})
	}
}
