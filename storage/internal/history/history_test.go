package history

import (
	"errors"
	"testing"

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
			if held != c.kept {
				t.Errorf("%d commits are held, want %d", held, c.kept)
			}
			oldest := storage.Revision(commits - c.kept + 1)
			if change, err := h.await(t.Context(), oldest); err != nil || change.Revision != oldest {
				t.Errorf("revision %d: got %d, %v", oldest, change.Revision, err)
			}
			if _, err := h.await(t.Context(), oldest-1); !errors.Is(err, storage.ErrCompacted) {
				t.Errorf("revision %d: got %v, want ErrCompacted", oldest-1, err)
			}
		})
	}
}
