package encryption

import (
	"bufio"
	"errors"
	"io"
	"slices"
	"strings"

	"filippo.io/age"

	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value/text"
)

// Keys are those of one file, in its order. The first encrypts, and any decrypts.
type Keys []*Key

// Parse reads a file of age identities, one a line. Its errors go to the log, so none
// quotes the file.
func Parse(file string, data []byte) (Keys, error) {
	content, err := text.Decode(file, data)
	if err != nil {
		return nil, err
	}
	var keys Keys
	var problems problem.List
	for i, line := range strings.Split(content, "\n") {
		line, _, _ = strings.Cut(line, "#")
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		if key, err := parseKey(strings.ToUpper(line)); err != nil {
			problems.Add(problem.Pos{File: file, Line: i + 1}, "%v", err)
		} else if keys.Find(key.id) == nil {
			keys = append(keys, key)
		}
	}
	if len(keys)+len(problems) == 0 {
		problems.Add(problem.Pos{File: file, Line: 1}, "the file holds no key; make one with: berth keygen")
	}
	if err := problems.Err(problem.ReasonSyntax); err != nil {
		return nil, err
	}
	return keys, nil
}

func parseKey(line string) (*Key, error) {
	if classic, err := age.ParseX25519Identity(line); err == nil {
		return newKey(classic, classic.Recipient(), classic.String(), classic.Recipient().String())
	}
	if hybrid, err := age.ParseHybridIdentity(line); err == nil {
		return newKey(hybrid, hybrid.Recipient(), hybrid.String(), hybrid.Recipient().String())
	}
	switch {
	case strings.HasPrefix(line, "AGE-SECRET-KEY-"):
		return nil, errors.New("this key is cut short or mistyped")
	case strings.HasPrefix(line, "AGE1"):
		return nil, errors.New("this is a public key; Berth needs the secret one, which starts with AGE-SECRET-KEY-")
	default:
		return nil, errors.New("this is not a key, which starts with AGE-SECRET-KEY-; make one with: berth keygen")
	}
}

// First returns the key to encrypt with, or nil if there is none.
func (keys Keys) First() *Key {
	if len(keys) == 0 {
		return nil
	}
	return keys[0]
}

// Find returns the key with this ID, or nil.
func (keys Keys) Find(id string) *Key {
	if i := slices.IndexFunc(keys, func(k *Key) bool { return k.id == id }); i >= 0 {
		return keys[i]
	}
	return nil
}

// IDs returns the ID of each key.
func (keys Keys) IDs() []string {
	ids := make([]string, len(keys))
	for i, key := range keys {
		ids[i] = key.id
	}
	return ids
}

// ErrNoKey means that a file was encrypted with none of the keys.
var ErrNoKey = errors.New("no key decrypts the file")

// IsEncryptedFile reports whether r is at the start of an age file.
func IsEncryptedFile(r *bufio.Reader) bool {
	const intro = "age-encryption.org/"
	start, _ := r.Peek(len(intro)) // What is shorter does not match.
	return string(start) == intro
}

// DecryptFile returns the contents of an age file. Reading them fails where it was altered.
func (keys Keys) DecryptFile(r io.Reader) (io.Reader, error) {
	if len(keys) == 0 {
		return nil, ErrNoKey
	}
	identities := make([]age.Identity, len(keys))
	for i, key := range keys {
		identities[i] = key.identity
	}
	plain, err := age.Decrypt(r, identities...)
	if _, none := errors.AsType[*age.NoIdentityMatchError](err); none {
		return nil, ErrNoKey
	}
	return plain, err
}
