package kustomize

import (
	"cmp"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/berth-io/berth/server/internal/kube"
	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/value"
	"github.com/berth-io/berth/server/internal/value/json"
)

// Build returns the objects of a folder: what its kustomization gives if it has one, and
// otherwise those of all its files.
func Build(folder *kube.Folder, lim limits.Limits) ([]*kube.Object, problem.List, error) {
	source, entry := newUpload(folder), path.Clean(folder.Entry)
	if file := FileIn(source, entry); file != "" {
		objects, err := buildKustomization(source, file, lim)
		return objects, nil, err
	}
	var objects []*kube.Object
	var warnings, faults problem.List
	for _, name := range folder.Paths() {
		if entry != "." && name != entry && !strings.HasPrefix(name, entry+"/") {
			continue
		}
		if file := FileIn(source, path.Dir(name)); file != "" {
			return nil, nil, kube.BadManifest(problem.Pos{File: folder.Label(file)},
				"this kustomization is in a folder of plain manifests; name its own folder, or add a kustomization at the top")
		}
		documents, doubts, err := kube.ReadDocuments(folder.Label(name), folder.Files[name], lim)
		if err != nil {
			return nil, nil, err
		}
		warnings = append(warnings, doubts...)
		for _, document := range kube.Flatten(documents) {
			if err := kube.CheckObject(document); err != nil {
				faults = append(faults, problem.Of(err)...)
			} else {
				objects = append(objects, kube.NewObject(document))
			}
		}
	}
	// An empty result would take everything off the clusters, which a blank file must not do.
	if len(objects)+len(faults) == 0 {
		faults.Add(problem.Pos{File: folder.Label(entry)}, "there is no Kubernetes object here")
	}
	return objects, warnings, append(faults, kube.Repeats(objects, "")...).Err(kube.ReasonBadManifest)
}

// Kustomize repeats each cause for every base that led to it.
var accumulation = regexp.MustCompile(`(?s).*recursed (accumulation|merging)( of| from)? path '[^']*': |accumulating (resources|components): `)

func buildKustomization(source upload, file string, lim limits.Limits) (objects []*kube.Object, err error) {
	c, err := Collect(source, path.Dir(file), lim)
	if err != nil {
		return nil, err
	}
	pos := problem.Pos{File: source.Label(file)}
	var built []*value.Value
	err = useLibrary(c.ownSchema, func() error {
		files := memoryFS{FileSystem: filesys.MakeFsInMemory(), upload: source, collection: c}
		resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(files, path.Join(mountPoint, path.Dir(file)))
		if err != nil {
			return err
		}
		for _, r := range resources.Resources() {
			v, err := fromJSON(r.MarshalJSON())
			if err != nil {
				return err
			}
			built = append(built, v)
		}
		return nil
	})
	if err != nil {
		message := strings.ReplaceAll(accumulation.ReplaceAllString(withoutDump(err), ""), mountPoint, cmp.Or(source.Name, "."))
		return nil, kube.BadManifest(pos, "%s", c.secrets.Scrub(message))
	}
	for _, v := range built {
		objects = append(objects, kube.NewObject(kube.PlaceLike(v, value.PlaceOf(pos), c.sourcesOf(kube.IDOf(v))...)))
	}
	return objects, nil
}

func fromJSON(data []byte, err error) (*value.Value, error) {
	if err != nil {
		return nil, err
	}
	return json.Read("", data, json.Options{Limits: limits.None()})
}

// sourcesOf returns the resource and the patches that an object was most likely built from:
// those of its kind with the longest name that prefixes and suffixes can turn into its own.
func (c *Collection) sourcesOf(built kube.ID) (sources []*value.Value) {
	longest := 1
	for _, document := range c.documents {
		if id := kube.IDOf(document); id.Kind == built.Kind && len(id.Name) >= longest && strings.Contains(built.Name, id.Name) {
			if len(id.Name) > longest {
				sources, longest = nil, len(id.Name)
			}
			sources = append(sources, document)
		}
	}
	return sources
}

// upload is a Folder as a Source.
type upload struct {
	*kube.Folder
	paths []string
}

func newUpload(folder *kube.Folder) upload { return upload{Folder: folder, paths: folder.Paths()} }

func (u upload) Read(name string) (string, error) {
	if data, ok := u.Files[name]; ok {
		return data, nil
	}
	return "", fs.ErrNotExist
}

func (u upload) IsFolder(name string) bool {
	next, _ := slices.BinarySearch(u.paths, name+"/")
	return name == "." || next < len(u.paths) && strings.HasPrefix(u.paths[next], name+"/")
}

// mountPoint is where Kustomize sees the upload.
const mountPoint = "/.upload"

// memoryFS shows Kustomize the files that were collected. Its own in-memory file system,
// which stays empty here, refuses names with a space, @ or +.
type memoryFS struct {
	filesys.FileSystem
	upload     upload
	collection *Collection
}

func inUpload(name string) string {
	return path.Clean("./" + strings.TrimPrefix(path.Clean(strings.ReplaceAll(name, `\`, "/")), mountPoint))
}

func (m memoryFS) IsDir(name string) bool { return m.upload.IsFolder(inUpload(name)) }

func (m memoryFS) Exists(name string) bool {
	_, isFile := m.collection.Files[inUpload(name)]
	return isFile || m.IsDir(name)
}

func (m memoryFS) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	switch name = path.Join(mountPoint, inUpload(name)); {
	case m.IsDir(name):
		return filesys.ConfirmedDir(name), "", nil
	case m.Exists(name):
		return filesys.ConfirmedDir(path.Dir(name)), path.Base(name), nil
	default:
		return "", "", &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
}

func (m memoryFS) ReadFile(name string) ([]byte, error) {
	for _, files := range []map[string]string{m.collection.decoded, m.collection.Files} {
		if data, ok := files[inUpload(name)]; ok {
			return []byte(data), nil
		}
	}
	return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
}
