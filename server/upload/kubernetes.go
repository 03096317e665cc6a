package upload

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/ignore"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/server/internal/kube/kustomize"
	"github.com/berth-io/berth/server/internal/limits"
)

// IsChart reports whether a path is a Helm chart: a folder with a Chart.yaml, or a .tgz.
func IsChart(name string) bool {
	_, err := os.Stat(filepath.Join(name, "Chart.yaml"))
	return err == nil || strings.HasSuffix(name, ".tgz") || strings.HasSuffix(name, ".tar.gz")
}

// Chart reads a Helm chart: its archive, or its folder without what .helmignore leaves out.
func Chart(name string) (*berthv1.Folder, error) {
	if !isFolder(name) {
		return singleFile(name)
	}
	if !IsChart(name) {
		return nil, fmt.Errorf("%s is no chart: it has no Chart.yaml", name)
	}
	rules, err := ignore.ParseFile(filepath.Join(name, ignore.HelmIgnore))
	if os.IsNotExist(err) {
		rules, err = ignore.Empty(), nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", filepath.Join(name, ignore.HelmIgnore), err)
	}
	rules.AddDefaults()
	return readFolder(name, func(below string, info fs.FileInfo) bool { return info.Name() != ".git" && !rules.Ignore(below, info) })
}

// Manifests reads Kubernetes objects: a file, a kustomization with all that it refers to, or
// the YAML and JSON files in a folder and below it.
func Manifests(name string) (*berthv1.Folder, error) {
	slashed := path.Clean(filepath.ToSlash(name))
	switch {
	case kustomize.FileIn(disk{}, path.Dir(slashed)) == slashed:
		return readKustomization(path.Dir(slashed))
	case !isFolder(name):
		return singleFile(name)
	case kustomize.FileIn(disk{}, slashed) != "":
		return readKustomization(slashed)
	case IsChart(name):
		return nil, fmt.Errorf("%s is a Helm chart; name it as chart, not as manifests", name)
	}
	folder, err := readFolder(name, func(_ string, info fs.FileInfo) bool {
		isDocument := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(info.Name())))
		return !strings.HasPrefix(info.Name(), ".") && (info.IsDir() || isDocument)
	})
	if err == nil && len(folder.GetFiles()) == 0 {
		return nil, fmt.Errorf("%s has no .yaml, .yml or .json file", name)
	}
	return folder, err
}

func singleFile(name string) (*berthv1.Folder, error) {
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	return &berthv1.Folder{Name: filepath.ToSlash(filepath.Dir(name)), Files: []*berthv1.File{fileOf(filepath.Base(name), data)}}, nil
}

// readFolder reads the files and folders that are wanted. It follows links, as Helm does.
func readFolder(top string, wanted func(below string, info fs.FileInfo) bool) (*berthv1.Folder, error) {
	folder := &berthv1.Folder{Name: filepath.ToSlash(filepath.Clean(top))}
	var visit func(below string, open []string) error
	visit = func(below string, open []string) error {
		here := filepath.Join(top, below)
		if slices.Contains(open, identity(here)) {
			return fmt.Errorf("%s links to a folder that it is in", here)
		}
		entries, err := os.ReadDir(here)
		for i := 0; err == nil && i < len(entries); i++ {
			name := path.Join(below, entries[i].Name())
			info, statErr := os.Stat(filepath.Join(top, name))
			if statErr != nil { // a broken link matters only if it is wanted
				info, err = entries[i].Info()
			}
			switch {
			case err != nil || !wanted(name, info):
			case info.IsDir():
				err = visit(name, append(open, identity(here)))
			case !info.Mode().IsRegular():
				err = fmt.Errorf("%s is no regular file", filepath.Join(top, name))
			default:
				var data []byte
				data, err = os.ReadFile(filepath.Join(top, name))
				folder.Files = append(folder.Files, fileOf(name, data))
			}
		}
		return err
	}
	if err := visit(".", nil); err != nil {
		return nil, err
	}
	return folder, nil
}

// readKustomization returns the smallest folder that holds a kustomization and its bases,
// with only the files that those name.
func readKustomization(entry string) (*berthv1.Folder, error) {
	collected, err := kustomize.Collect(disk{}, entry, limits.Default())
	if err != nil {
		return nil, err
	}
	start, err := filepath.Abs(entry)
	if err != nil {
		return nil, err
	}
	top, files := start, map[string]string{}
	for name, data := range collected.Files {
		if name, err = filepath.Abs(name); err != nil {
			return nil, err
		}
		top, files[name] = commonFolder(top, name), data
	}
	folder := &berthv1.Folder{Name: path.Join(entry, relative(start, top))}
	if top != start {
		folder.Entry = relative(top, start)
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		folder.Files = append(folder.Files, fileOf(relative(top, name), []byte(files[name])))
	}
	return folder, nil
}

// disk lets a kustomization refer to the user's own files.
type disk struct{}

func (disk) Label(name string) string { return name }

func (disk) Read(name string) (string, error) {
	data, err := os.ReadFile(name)
	return string(data), err
}

func (disk) IsFolder(name string) bool { return isFolder(name) }
