package encryption

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func newIdentity(t *testing.T) *age.X25519Identity {
	t.Helper()
	identity, err := age.GenerateX25519Identity()
	require.NoError(t, err)
	return identity
}

func keyOf(t *testing.T, line string) *Key {
	t.Helper()
	keys, err := Parse("keys", []byte(line))
	require.NoError(t, err)
	return keys.First()
}

func TestAFileGivesTheSameKeysHoweverItWasSaved(t *testing.T) {
	classic := newIdentity(t)
	hybrid, err := age.GenerateHybridIdentity()
	require.NoError(t, err)
	clean := "# a comment\n" + classic.String() + "\n" + hybrid.String() + "\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for name, file := range map[string]string{
		"clean": clean, "UTF-16": wide, "lower case": strings.ToLower(clean), "twice": clean + clean,
		"BOM and CRLF":         "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"spaces and comments":  strings.ReplaceAll(clean, "\n", " # why\n\n  "),
		"without the last end": strings.TrimSpace(clean),
	} {
		keys, err := Parse("keys", []byte(file))
		require.NoError(t, err, name)
		assert.Equal(t, []string{classic.Recipient().String()[:idLength], hybrid.Recipient().String()[:idLength]}, keys.IDs(), name)
		assert.Equal(t, keyOf(t, classic.String()).Digest(nil), keys.First().Digest(nil), name)
	}
}

func TestABadFileIsRefusedWithoutQuotingIt(t *testing.T) {
	identity := newIdentity(t)
	secret := identity.String()
	for file, want := range map[string]string{
		"# nothing\n":                   "keys:1: the file holds no key",
		secret + "\n" + secret[:60]:     "keys:2: this key is cut short",
		identity.Recipient().String():   "keys:1: this is a public key",
		"\n\nkey: " + secret:            "keys:3: this is not a key",
		secret + " " + secret + "\n# x": "keys:1: this key is cut short",
	} {
		_, err := Parse("keys", []byte(file))
		if assert.ErrorContains(t, err, want) {
			assert.NotContains(t, err.Error(), secret[20:40])
		}
	}
}

func TestOnlyWhatWasSealedOpens(t *testing.T) {
	key, other := keyOf(t, newIdentity(t).String()), keyOf(t, newIdentity(t).String())
	plain, context := []byte("a password"), []byte("here")
	sealed, err := key.Seal(plain, context)
	require.NoError(t, err)
	opened, err := key.Open(sealed, context)
	require.NoError(t, err)
	assert.Equal(t, plain, opened)
	again, err := key.Seal(plain, context)
	require.NoError(t, err)
	assert.NotEqual(t, sealed, again)

	_, err = other.Open(sealed, context)
	require.Error(t, err, "another key")
	_, err = key.Open(sealed, []byte("there"))
	require.Error(t, err, "another context")
	for i := range sealed {
		_, err = key.Open(sealed[:i], context)
		require.Error(t, err, "cut at %d", i)
		sealed[i] ^= 1
		_, err = key.Open(sealed, context)
		require.Error(t, err, "changed at %d", i)
		sealed[i] ^= 1
	}

	guess := sha256.Sum256(plain)
	assert.Equal(t, guess[:], (*Key)(nil).Digest(plain))
	assert.NotEqual(t, guess[:], key.Digest(plain))
	assert.NotEqual(t, other.Digest(plain), key.Digest(plain))
}

// What a release encrypted must open in every later one, so the derivation cannot change.
// The key was made for this test alone.
func TestAValueOfThisFormatOpens(t *testing.T) {
	key := keyOf(t, "AGE-SECRET-KEY-1WDR3XGTTU0VRPWMHU7SFFKPN432JQC9PN4TM4254YDYZ20TYT5CQY7FPJY")
	sealed, err := hex.DecodeString("1b7319b084a13dbd30eb1f66c42a365f022e503410bc5728c416c8cc3439c9966a7a62b13003d84944c96372f2c7bf4324a52779a5a87e3f5a")
	require.NoError(t, err)
	plain, err := key.Open(sealed, []byte("context"))
	require.NoError(t, err)
	assert.Equal(t, "value", string(plain))
	assert.Equal(t, "30af80392531b116f2293962703fb820072d0f928942e1ff4a3440bc1068fe21", hex.EncodeToString(key.Digest(plain)))
}
