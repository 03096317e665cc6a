package storage

import (
	"fmt"
	"slices"
	"strings"
)

// MaxKeyBytes bounds each key of a Txn.
const MaxKeyBytes = 4 << 10

// Validate returns an error that wraps ErrInvalid if t breaks one of the rules that every
// backend takes from etcd: a limit is passed, a key is empty, or a key that is put is also
// put again or deleted. The empty prefix is allowed, and deletes everything.
func (t Txn) Validate() error {
	if n := len(t.Compares); n > MaxTxnOps {
		return fmt.Errorf("%w: %d compares, and the limit is %d", ErrInvalid, n, MaxTxnOps)
	}
	if n := len(t.Puts) + len(t.Deletes); n > MaxTxnOps {
		return fmt.Errorf("%w: %d puts and deletes, and the limit is %d", ErrInvalid, n, MaxTxnOps)
	}
	if err := t.validateSizes(); err != nil {
		return err
	}
	return t.validateOverlaps()
}

func (t Txn) validateSizes() error {
	size := 0
	for _, c := range t.Compares {
		if err := validateKey(c.Key); err != nil {
			return err
		}
		size += len(c.Key)
	}
	for _, p := range t.Puts {
		if err := validateKey(p.Key); err != nil {
			return err
		}
		size += len(p.Key) + len(p.Value)
	}
	for _, d := range t.Deletes {
		if d.Prefix && d.Key == "" {
			continue
		}
		if err := validateKey(d.Key); err != nil {
			return err
		}
		size += len(d.Key)
		if d.Prefix {
			size += len(d.Key) // etcd is sent both ends of the range
		}
	}
	if size > MaxTxnBytes {
		return fmt.Errorf("%w: %d bytes of keys and values, and the limit is %d", ErrInvalid, size, MaxTxnBytes)
	}
	return nil
}

func validateKey(key string) error {
	if key == "" {
		return fmt.Errorf("%w: a key is empty", ErrInvalid)
	}
	if len(key) > MaxKeyBytes {
		return fmt.Errorf("%w: key %.40q... has %d bytes, and the limit is %d", ErrInvalid, key, len(key), MaxKeyBytes)
	}
	return nil
}

func (t Txn) validateOverlaps() error {
	keys := make([]string, 0, MaxTxnOps)
	for _, p := range t.Puts {
		keys = append(keys, p.Key)
	}
	slices.Sort(keys)
	for i := 1; i < len(keys); i++ {
		if keys[i] == keys[i-1] {
			return fmt.Errorf("%w: key %q is put twice", ErrInvalid, keys[i])
		}
	}
	for _, d := range t.Deletes {
		i, found := slices.BinarySearch(keys, d.Key)
		if found || d.Prefix && i < len(keys) && strings.HasPrefix(keys[i], d.Key) {
			return fmt.Errorf("%w: key %q is both put and deleted", ErrInvalid, keys[i])
		}
	}
	return nil
}
