package helm

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
)

// unpack returns the files of a chart's archive, by their paths below its top folder.
func (l *loading) unpack(label, packed string) (map[string]string, error) {
	pos := problem.Pos{File: label}
	err := l.inspect(pos, packed)
	var buffered []*archive.BufferedFile
	if err == nil {
		buffered, err = archive.LoadArchiveFiles(strings.NewReader(packed))
	}
	switch {
	case problem.ClassOf(err) != 0:
		return nil, err
	case err != nil:
		return nil, badChart(pos, "a chart is a folder, or an archive that `helm package` made, and this is neither: %v", err)
	}
	files := make(map[string]string, len(buffered))
	for _, file := range buffered {
		files[file.Name] = string(file.Data)
	}
	return files, nil
}

// inspect reads through an archive without keeping anything. Helm bounds neither the number
// of entries nor archives within archives, and takes ../x for a file of the chart.
func (l *loading) inspect(pos problem.Pos, packed string) error {
	unzipped, err := gzip.NewReader(strings.NewReader(packed))
	if err != nil {
		return err
	}
	const headerSize = 512
	room := int64(l.limits.UnpackedBytes - l.Size)
	stream := &io.LimitedReader{R: unzipped, N: room + 1}
	for entries := tar.NewReader(stream); ; {
		header, err := entries.Next()
		switch {
		case stream.N == 0, err == nil && header.Size > room-headerSize:
			return limits.UnpackedBytes.Exceeded(pos, "bytes in a chart, unpacked", l.limits.UnpackedBytes)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		if name := strings.ReplaceAll(header.Name, `\`, "/"); path.IsAbs(name) || slices.Contains(strings.Split(name, "/"), "..") {
			return badChart(pos, "the archive has the path %.200q, which leads out of the chart", header.Name)
		}
		room -= header.Size + headerSize
		l.Size += int(header.Size) + headerSize
	}
}
