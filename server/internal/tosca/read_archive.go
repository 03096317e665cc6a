package tosca

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"math"
	"path"
	"strings"

	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
)

const (
	zipMagic       = "PK\x03\x04"
	emptyZipMagic  = "PK\x05\x06"
	gzipMagic      = "\x1f\x8b"
	tarMagic       = "ustar"
	tarMagicOffset = 257

	// A tar cannot be read out of order, so whatever an import might name is kept on the way.
	largestKeptScript = 1 << 20
)

// IsArchive reports whether data starts as a zip, a tar or a gzip does.
func IsArchive(data []byte) bool { return isZip(data) || isGzip(data) || isTar(data) }

func isZip(data []byte) bool {
	return bytes.HasPrefix(data, []byte(zipMagic)) || bytes.HasPrefix(data, []byte(emptyZipMagic))
}

func isGzip(data []byte) bool { return bytes.HasPrefix(data, []byte(gzipMagic)) }

// isTar looks at the byte after the magic too, which in text would be a letter.
func isTar(data []byte) bool {
	rest, ok := bytes.CutPrefix(data[min(len(data), tarMagicOffset):], []byte(tarMagic))
	return ok && (bytes.HasPrefix(rest, []byte("\x00")) || bytes.HasPrefix(rest, []byte("  \x00")))
}

// OpenArchive returns the files of a CSAR: a zip, a tar or a gzipped tar.
func OpenArchive(data []byte, lim limits.Limits) (Folder, error) { return openArchive(data, lim) }

func openArchive(data []byte, lim limits.Limits) (*listedFolder, error) {
	a := &archive{data: data, allowed: lim.UnpackedBytes}
	var err error
	switch {
	case isZip(data):
		err = a.listZip(data)
	case isGzip(data), isTar(data):
		err = a.listTar()
	default:
		return nil, refusal("", "the archive is not a zip, a tar or a gzipped tar")
	}
	if err != nil {
		return nil, damaged("", err)
	}
	return a.unwrapped(), nil
}

func damaged(file string, err error) error {
	if problem.ClassOf(err) != 0 {
		return err
	}
	return refusal(file, "the archive is damaged: %v", err)
}

type archive struct {
	listedFolder
	data              []byte
	allowed, unpacked int
}

func (a *archive) unpack(name string, size uint64) error {
	if size > uint64(a.allowed-a.unpacked) {
		return limits.UnpackedBytes.Exceeded(problem.Pos{File: name}, "bytes in the unpacked archive", a.allowed)
	}
	a.unpacked += int(size)
	return nil
}

func isDefinition(name string) bool { return IsYAML(name) || path.Ext(name) == ".meta" }

// isMacMetadata tells the files that macOS adds to the archives it makes.
func isMacMetadata(name string) bool {
	base := path.Base(name)
	return strings.HasPrefix(name, "__MACOSX/") || strings.HasPrefix(base, "._") || base == ".DS_Store"
}

// listZip unpacks nothing. The zip reader holds each file to the size that it declares.
func (a *archive) listZip(data []byte) error {
	reader, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return err
	}
	for _, file := range reader.File {
		name, err := cleanName(file.Name)
		if err != nil {
			return err
		}
		if !file.Mode().IsRegular() || strings.HasSuffix(file.Name, `\`) || isMacMetadata(name) {
			continue
		}
		if isDefinition(name) {
			if err := a.unpack(name, file.UncompressedSize64); err != nil {
				return err
			}
		}
		read := func() (string, error) { return a.readZipped(name, file) }
		if err := a.add(name, listedFile{size: int(min(file.UncompressedSize64, math.MaxInt)), read: read}); err != nil {
			return err
		}
	}
	return nil
}

func (a *archive) readZipped(name string, file *zip.File) (string, error) {
	if !isDefinition(name) {
		if err := a.unpack(name, file.UncompressedSize64); err != nil {
			return "", err
		}
	}
	content, err := file.Open()
	if err != nil {
		return "", damaged(name, err)
	}
	defer func() { _ = content.Close() }() // it only reads memory
	return readMember(name, content, int(file.UncompressedSize64))
}

// readMember reads one file of an archive, whose reader holds it to the size in its header.
func readMember(name string, content io.Reader, size int) (string, error) {
	var data strings.Builder
	data.Grow(size)
	if _, err := io.CopyBuffer(&data, content, make([]byte, min(size+1, 32<<10))); err != nil {
		return "", damaged(name, err)
	}
	return data.String(), nil
}

func (a *archive) tarStream() (io.Reader, error) {
	if isGzip(a.data) {
		return gzip.NewReader(bytes.NewReader(a.data))
	}
	return bytes.NewReader(a.data), nil
}

func (a *archive) listTar() error {
	stream, err := a.tarStream()
	if err != nil {
		return err
	}
	// Headers can be a bomb too, and some of them never show as files.
	bounded := &io.LimitedReader{R: stream, N: int64(a.allowed) + 1}
	reader := tar.NewReader(bounded)
	for {
		err := a.nextInTar(reader)
		switch {
		case bounded.N == 0:
			return a.unpack("", uint64(a.allowed)+1)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
	}
}

func (a *archive) nextInTar(reader *tar.Reader) error {
	header, err := reader.Next()
	if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
		return err
	}
	if header.Typeflag == tar.TypeXGlobalHeader {
		return nil
	}
	name, err := cleanName(header.Name)
	if err != nil {
		return err
	}
	if err := a.unpack(name, uint64(header.Size)); err != nil {
		return err
	}
	if header.Typeflag != tar.TypeReg || isMacMetadata(name) {
		return nil
	}
	if header.Size > largestKeptScript && !isDefinition(name) {
		return a.add(name, listedFile{size: int(header.Size), read: func() (string, error) { return a.rereadTar(header.Name) }})
	}
	data, err := readMember(name, reader, int(header.Size))
	if err != nil {
		return err
	}
	return a.add(name, held(data))
}

// rereadTar goes through a tar that has been listed once, for a file that was too large to keep.
func (a *archive) rereadTar(name string) (string, error) {
	stream, err := a.tarStream()
	if err != nil {
		return "", err
	}
	for reader := tar.NewReader(stream); ; {
		header, err := reader.Next()
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return "", damaged(name, err)
		}
		if header.Name == name && header.Typeflag == tar.TypeReg {
			return readMember(name, reader, int(header.Size))
		}
	}
}

// unwrapped looks inside the one folder that results from packing a CSAR's folder itself.
func (a *archive) unwrapped() *listedFolder {
	if len(a.names) == 0 {
		return &a.listedFolder
	}
	top, _, _ := strings.Cut(a.names[0], "/")
	inner := &listedFolder{files: map[string]listedFile{}}
	for _, name := range a.names {
		rest, inside := strings.CutPrefix(name, top+"/")
		if !inside || name == metaFiles[0] || strings.EqualFold(top, "Definitions") {
			return &a.listedFolder
		}
		inner.names, inner.files[rest] = append(inner.names, rest), a.files[name]
	}
	return inner
}
