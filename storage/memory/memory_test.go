package memory_test

import (
	"testing"

	"github.com/berth-io/berth/storage"
	"github.com/berth-io/berth/storage/memory"
	"github.com/berth-io/berth/storage/storagetest"
)

func TestContract(t *testing.T) {
	storagetest.Run(t, storagetest.Backend{New: func(*testing.T) func() (storage.Store, error) {
		return func() (storage.Store, error) { return memory.New(), nil }
	}})
}
