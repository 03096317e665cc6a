package server

import (
	"fmt"

	"github.com/berth-io/berth/server/internal/db"
	"github.com/berth-io/berth/server/internal/encryption"
	"github.com/berth-io/berth/server/internal/transport/reload"
)

// keysFile is the file of encryption keys. The zero value stands for none.
type keysFile struct {
	keys *reload.Value[encryption.Keys]
}

func loadKeysFile(path string) (keysFile, error) {
	if path == "" {
		return keysFile{}, nil
	}
	keys, err := reload.Load(func(contents [][]byte) (*encryption.Keys, error) {
		keys, err := encryption.Parse(path, contents[0])
		return &keys, err
	}, path)
	if err != nil {
		return keysFile{}, fmt.Errorf("loading the encryption keys: %w", err)
	}
	return keysFile{keys}, nil
}

func (f keysFile) current() encryption.Keys {
	if f.keys == nil {
		return nil
	}
	return *f.keys.Get()
}

// reloader offers the keys to the database even when the file has not changed, since keys
// that it refused will do once another replica has rotated to one of them.
func (f keysFile) reloader(database *db.DB) func() (bool, error) {
	if f.keys == nil {
		return nil
	}
	return func() (bool, error) {
		changed, err := f.keys.Refresh()
		if err != nil {
			return false, err
		}
		return changed, database.SetKeys(f.current())
	}
}
