package server_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/internal/berthtest"
	"github.com/berth-io/berth/server"
	"github.com/berth-io/berth/storage/bolt"
)

func TestStoredDataOfEveryReleaseIsEncryptedInPlace(t *testing.T) {
	for _, set := range answered(os.ReadDir(storedSets))(t) {
		t.Run(set.Name(), func(t *testing.T) {
			read := func(name string) io.Reader {
				return bytes.NewReader(answered(os.ReadFile(filepath.Join(storedSets, set.Name(), name)))(t))
			}
			database := answered(io.ReadAll(answered(gzip.NewReader(read(storedDatabase)))(t)))(t)
			store := answered(bolt.Open(berthtest.WriteFile(t, "berth.db", string(database))))(t)
			t.Cleanup(func() { _ = store.Close() })
			key := berthtest.NewKey(t)
			config := server.Config{Store: store, EncryptionKeysFile: berthtest.WriteFile(t, "keys", key.Secret)}
			require.NoError(t, answered(server.New(t.Context(), config))(t).Close())

			_, err := server.New(t.Context(), server.Config{Store: store})
			require.ErrorContains(t, err, "encrypted with the key "+key.ID)
			checkStoredAnswers(newShop(t, config), read(storedAnswers))
		})
	}
}
