package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
)

type targetID struct{ app, component string }

// filesOf returns the content that each path should have.
func filesOf(targets map[targetID]*berthv1.Target) map[string][]byte {
	files := map[string][]byte{}
	for id, target := range targets {
		dir := path.Join(segment(id.app), segment(id.component))
		var ids []byte
		for _, r := range target.GetInstances() {
			ids = fmt.Appendf(ids, "%s-%s\n", r.GetFirst(), r.GetLast())
		}
		files[path.Join(dir, "instances")] = ids
		for _, f := range target.GetFiles() {
			scope := "config"
			if f.GetInstance() != "" {
				scope = "instance-" + f.GetInstance()
			}
			content := append([]byte(f.GetFile().GetText()), f.GetFile().GetData()...)
			files[path.Join(dir, scope, segment(f.GetConfigSet()), segment(f.GetFile().GetName()))] = content
		}
	}
	return files
}

// segment makes any name one element of a path, which does not climb.
func segment(name string) string {
	if name == "." || name == ".." || strings.HasPrefix(name, marker) {
		return "%2E" + url.PathEscape(name[1:])
	}
	return url.PathEscape(name)
}

// marker shows that a folder is the agent's own, so that it may delete what is in it.
const marker = ".berth-agent"

type folder struct{ root *os.Root }

func openFolder(dir string) (folder, error) {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return folder{}, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return folder{}, err
	}
	if len(entries) > 0 && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == marker }) {
		return folder{}, fmt.Errorf("%s has files that the agent did not write; give it a new or empty folder", dir)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return folder{}, err
	}
	return folder{root}, root.WriteFile(marker, nil, 0o600)
}

// match makes the folder hold exactly these files. It leaves alone those that are right.
func (f folder) match(files map[string][]byte) error {
	needed := map[string]bool{".": true, marker: true}
	for name, content := range files {
		for p := name; !needed[p]; p = path.Dir(p) {
			needed[p] = true
		}
		if err := f.write(name, content); err != nil {
			return err
		}
	}
	return fs.WalkDir(f.root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || needed[name] {
			return err
		}
		if err = f.root.RemoveAll(name); err == nil && entry.IsDir() {
			return fs.SkipDir
		}
		return err
	})
}

// write replaces a file by renaming, so that a reader sees all of the old or of the new.
func (f folder) write(name string, content []byte) error {
	old, err := f.root.ReadFile(name)
	if err == nil && bytes.Equal(old, content) || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	const pending = marker + ".new"
	if err := errors.Join(f.root.MkdirAll(path.Dir(name), 0o750), f.root.WriteFile(pending, content, 0o600)); err != nil {
		return err
	}
	return f.root.Rename(pending, name)
}
