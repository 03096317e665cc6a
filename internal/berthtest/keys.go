package berthtest

import (
	"os"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/stretchr/testify/require"
)

// Key is an encryption key: its line in a file, and the name that Berth gives it.
type Key struct {
	Secret, ID string
}

// NewKey returns a random key.
func NewKey(t testing.TB) Key {
	t.Helper()
	identity, err := age.GenerateX25519Identity()
	require.NoError(t, err)
	return Key{Secret: identity.String(), ID: identity.Recipient().String()[:20]}
}

// WriteKeys replaces the file at path in one step, as a running server expects.
func WriteKeys(t testing.TB, path string, keys ...Key) {
	t.Helper()
	var text strings.Builder
	for _, key := range keys {
		text.WriteString(key.Secret + "\n")
	}
	require.NoError(t, os.Rename(WriteFile(t, "keys", text.String()), path))
}
