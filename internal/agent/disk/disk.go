// Package disk writes files so that a crash leaves the old or the new, and never outside their folder.
package disk

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"syscall"
)

// The permissions of what is written. A file with a sensitive value is for its owner alone.
const (
	DirMode       fs.FileMode = 0o755
	FileMode      fs.FileMode = 0o644
	SensitiveMode fs.FileMode = 0o600
)

// Mode returns the permissions of a target's file.
func Mode(sensitive bool) fs.FileMode {
	if sensitive {
		return SensitiveMode
	}
	return FileMode
}

// Open returns a folder, which it creates if need be.
func Open(dir string) (*os.Root, error) {
	if err := os.MkdirAll(dir, DirMode); err != nil {
		return nil, err
	}
	return os.OpenRoot(dir)
}

// Lock keeps other agents and exports out of a folder, until the file is closed.
func Lock(root *os.Root) (*os.File, error) {
	file, err := root.Open(".")
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(fmt.Errorf("another agent or export is writing to %s: %w", root.Name(), err), file.Close())
	}
	return file, nil
}

// Write replaces a file by renaming, and creates the folders that lead to it.
func Write(root *os.Root, name string, content []byte, mode fs.FileMode) error {
	if err := root.MkdirAll(path.Dir(name), DirMode); err != nil {
		return err
	}
	draft := path.Join(path.Dir(name), ".berth-"+rand.Text())
	file, err := root.OpenFile(draft, os.O_CREATE|os.O_EXCL|os.O_WRONLY, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = root.Rename(draft, name)
	}
	if err != nil {
		_ = root.Remove(draft)
	}
	return err
}

// WriteJSON stores a value as Write does.
func WriteJSON[T any](root *os.Root, name string, value T) error {
	content, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return Write(root, name, append(content, '\n'), FileMode)
}

// ReadJSON leaves value as it is if there is no such file.
func ReadJSON[T any](root *os.Root, name string, value *T) error {
	content, err := root.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if err := json.Unmarshal(content, value); err != nil {
		return fmt.Errorf("%s is damaged: %w", path.Join(root.Name(), name), err)
	}
	return nil
}
