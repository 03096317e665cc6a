package bolt

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/berth-io/berth/storage"
	"github.com/berth-io/berth/storage/internal/history"
)

// lockTimeout lets a process that is exiting release the file.
const lockTimeout = time.Second

// Open returns the store in the file at path, which it creates if there is none.
//
// It reads the whole file first, and changes nothing in one that is damaged
// (storage.ErrDamaged), is not a Berth database, or is open in another store.
// A watch can start up to 4,096 commits or 16 MiB in the past, but not before Open.
func Open(path string) (storage.Store, error) {
	s, err := open(path)
	if errors.Is(err, bolterrors.ErrTimeout) {
		err = errors.New("it is in use by another process; stop that one, or use another file")
	}
	if err != nil {
		return nil, fmt.Errorf("open database %s: %w", path, nameNoSpace(err))
	}
	return s, nil
}

func open(path string) (*store, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = create(path)
	case err == nil && !info.Mode().IsRegular():
		err = fmt.Errorf("%w, nor a regular file", errForeign)
	case err == nil && info.Size() == 0:
		err = fmt.Errorf("%w: the file is empty; restore it from a backup, or remove it to start a new database", storage.ErrDamaged)
	}
	if err == nil {
		err = verify(path)
	}
	if err != nil {
		return nil, err
	}

	s := &store{path: path, writer: make(chan struct{}, 1)}
	if s.db, err = openForWriting(path); err != nil {
		return nil, err
	}
	err = s.db.View(func(tx *bbolt.Tx) error {
		current, err := readState(tx)
		s.history = history.New(current.revision)
		s.syncedTx.Store(int64(tx.ID()))
		return err
	})
	if err != nil {
		return nil, errors.Join(err, s.db.Close())
	}
	return s, nil
}

func openForWriting(path string) (*bbolt.DB, error) {
	// The list of free pages is rebuilt on opening, rather than written by every commit.
	return bbolt.Open(path, 0o600, &bbolt.Options{Timeout: lockTimeout, NoFreelistSync: true, FreelistType: bbolt.FreelistMapType})
}

// create builds the file under another name, so that a crash leaves no half-made database,
// and an empty or bare one at path is known to be wrong.
func create(path string) error {
	if target, err := os.Readlink(path); err == nil {
		return fmt.Errorf("it is a link to %s, which does not exist", target)
	}
	dir := filepath.Dir(path)
	draft, err := os.CreateTemp(dir, filepath.Base(path)+".new-*")
	if failure := (*fs.PathError)(nil); errors.As(err, &failure) {
		return fmt.Errorf("create a file in %s: %w", dir, failure.Err)
	} else if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	if err := errors.Join(draft.Close(), initialize(draft.Name())); err != nil {
		return err
	}
	// Unlike a rename, a link cannot replace what another process has just created.
	// Not every file system has links.
	if err := os.Link(draft.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		if err := os.Rename(draft.Name(), path); err != nil {
			return err
		}
	}
	return syncDir(dir)
}

func initialize(path string) error {
	db, err := openForWriting(path)
	if err != nil {
		return err
	}
	err = db.Update(func(tx *bbolt.Tx) error {
		for _, name := range [][]byte{stateBucket, recordsBucket} {
			if _, err := tx.CreateBucket(name); err != nil {
				return err
			}
		}
		return state{}.write(tx)
	})
	return errors.Join(err, db.Close())
}

func syncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil // it cannot sync a directory
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// verify checks every page and record. Opening the file read-only keeps writers out, and
// makes bbolt read nothing but its headers.
func verify(path string) error {
	db, err := bbolt.Open(path, 0, &bbolt.Options{Timeout: lockTimeout, ReadOnly: true})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return err
	}
	if err == nil {
		defer func() { _ = db.Close() }()
	}
	if diagnosis := verifyPages(path); diagnosis != nil {
		return diagnosis
	}
	if err != nil {
		return err
	}
	return guard(func() error { return db.View(verifyRecords) })
}

func verifyRecords(tx *bbolt.Tx) error {
	switch hasState, hasRecords := tx.Bucket(stateBucket) != nil, tx.Bucket(recordsBucket) != nil; {
	case !hasState && !hasRecords:
		return fmt.Errorf("%w, but another program's bbolt file", errForeign)
	case !hasState:
		return damaged("its state is missing, unless it is another program's bbolt file")
	}
	stored, err := readState(tx)
	if err != nil {
		return err
	}
	var digest uint64
	err = recordsOf(tx).scan("", "", func(key []byte, r record) error {
		if err := r.verify(key); err != nil {
			return err
		}
		digest ^= r.checksum()
		return nil
	})
	if err == nil && digest != stored.digest {
		return damaged("records are missing or out of date")
	}
	return err
}
