package bolt

import (
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/berth-io/berth/storage"
)

var errForeign = errors.New("it is not a Berth database")

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s; restore it from a backup", storage.ErrDamaged, fmt.Sprintf(format, args...))
}

// nameNoSpace marks the error of a write that found no room.
func nameNoSpace(err error) error {
	for _, errno := range []syscall.Errno{syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG} {
		// bbolt keeps only the text of an error in growing the file.
		if err != nil && strings.HasSuffix(err.Error(), errno.Error()) {
			return fmt.Errorf("%w: %w", storage.ErrNoSpace, err)
		}
	}
	return err
}

// guard runs f, and reports as damage the panics and memory faults that bbolt meets in a file
// that was changed under it.
func guard(f func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = damaged("a page cannot be read (%v)", cause)
		}
	}()
	return f()
}
