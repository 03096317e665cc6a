package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/berth-io/berth/client"
	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
)

// compareConfigSet prints how the files at paths differ from what a set renders to, and
// reports whether they need a reload.
func (c *cli) compareConfigSet(ctx context.Context, api *client.Client, name string, paths []string, scope *berthv1.RenderConfigRequest) (bool, error) {
	request := &berthv1.CompareConfigSetRequest{
		Name: name, Cluster: scope.GetCluster(), Deployment: scope.GetDeployment(), Instance: scope.GetInstance(),
		App: scope.GetApp(), InstanceCount: scope.InstanceCount, AllowStale: c.connection.allowStale,
	}
	for _, path := range paths {
		files, err := c.readLiveFiles(path)
		if err != nil {
			return false, err
		}
		request.Files = append(request.Files, files...)
	}
	response, err := api.CompareConfigSet(ctx, request)
	if err != nil {
		return false, err
	}
	return response.GetNeedsReload(), c.show(response, func(p *printer) {
		if response.GetNeedsReload() {
			p.linef("%s needs a reload.", name)
		} else {
			p.linef("%s is up to date.", name)
		}
		p.configChanges(response)
	})
}

// readLiveFiles reads a file, or the files of a folder.
func (c *cli) readLiveFiles(path string) ([]*berthv1.File, error) {
	if path == standardStream || !isFolder(path) {
		file, err := c.readFile(path)
		return []*berthv1.File{file}, err
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	var files []*berthv1.File
	for _, entry := range entries {
		// A mounted ConfigMap keeps its versions under names that start with two dots.
		inner := filepath.Join(path, entry.Name())
		if strings.HasPrefix(entry.Name(), "..") || isFolder(inner) {
			continue
		}
		file, err := c.readFile(inner)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("the folder %s has no files", path)
	}
	return files, nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
