package bolt

import (
	"bytes"
	"encoding/binary"
	"hash/fnv"
	"os"
	"slices"
)

// This file checks the structure of a bbolt file (format 2) without bbolt, which trusts it.
// bbolt's own check follows a damaged pointer into a fault or an endless loop, on a goroutine
// where nothing can recover; and it answers a damaged header by dropping the last commit.

const (
	boltMagic       = 0xED0CDAED
	minPageBytes    = 1 << 10
	maxPageBytes    = 64 << 10
	pageHeaderBytes = 16 // id 8, flags 2, count 2, overflow 4
	elementBytes    = 16 // branch: offset 4, key size 4, page 8; leaf: flags 4, offset 4, key size 4, value size 4
	bucketBytes     = 16 // root page 8, sequence 8; with root 0 the page follows inline
	metaBytes       = 64
	branchPage      = 1
	leafPage        = 2
	bucketElement   = 1
)

var native = binary.NativeEndian

// meta is one of the two headers, on pages 0 and 1, that commits write in turn.
type meta struct {
	marked, intact          bool
	pageBytes               uint64
	root, pages, generation uint64
}

func parseMeta(head []byte, pageOffset uint64) meta {
	if uint64(len(head)) < pageOffset+pageHeaderBytes+metaBytes {
		return meta{}
	}
	b := head[pageOffset+pageHeaderBytes:]
	checksum := fnv.New64a()
	_, _ = checksum.Write(b[:metaBytes-8])
	return meta{
		marked:     native.Uint32(b) == boltMagic,
		intact:     native.Uint64(b[metaBytes-8:]) == checksum.Sum64(),
		pageBytes:  uint64(native.Uint32(b[8:])),
		root:       native.Uint64(b[16:]),
		pages:      native.Uint64(b[40:]),
		generation: native.Uint64(b[48:]),
	}
}

// latestMeta returns the newer header, given the start of the file.
func latestMeta(head []byte) (meta, error) {
	first, second := parseMeta(head, 0), meta{}
	for offset := uint64(minPageBytes); offset <= maxPageBytes && !second.marked; offset *= 2 {
		second = parseMeta(head, offset)
	}
	zeroed := !slices.ContainsFunc(head[:min(len(head), minPageBytes)], func(b byte) bool { return b != 0 })
	switch {
	case !first.marked && !second.marked && !zeroed:
		return meta{}, errForeign
	case !first.intact || !second.intact || first.pageBytes < minPageBytes || first.pageBytes != second.pageBytes:
		return meta{}, damaged("a header is cut off, zeroed or changed")
	case second.generation > first.generation:
		return second, nil
	}
	return first, nil
}

func verifyPages(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	head := make([]byte, min(info.Size(), 2*maxPageBytes))
	if _, err := file.ReadAt(head, 0); err != nil {
		return err
	}
	m, err := latestMeta(head)
	if err != nil {
		return err
	}
	if m.pages > uint64(info.Size())/m.pageBytes {
		return damaged("the file is truncated to %d of its %d bytes", info.Size(), m.pages*m.pageBytes)
	}
	w := pageWalk{file: file, meta: m, reached: make([]bool, m.pages)}
	return w.page(m.root, keyBounds{})
}

// pageWalk visits each page that the root leads to.
type pageWalk struct {
	meta
	file    *os.File
	reached []bool
}

// keyBounds is what a parent says of a page: its first key, and a key above all of its own.
// Either may be nil.
type keyBounds struct{ first, limit []byte }

func (w *pageWalk) page(id uint64, bounds keyBounds) error {
	if id < 2 || id >= w.pages {
		return damaged("page %d is outside the file", id)
	}
	page, offset := make([]byte, w.pageBytes), int64(id*w.pageBytes)
	if _, err := w.file.ReadAt(page, offset); err != nil {
		return err
	}
	span := 1 + uint64(native.Uint32(page[12:]))
	if native.Uint64(page) != id || id+span > w.pages {
		return damaged("page %d is zeroed or overwritten", id)
	}
	for i := id; i < id+span; i++ {
		if w.reached[i] {
			return damaged("page %d is used twice", i)
		}
		w.reached[i] = true
	}
	if span > 1 {
		page = make([]byte, span*w.pageBytes)
		if _, err := w.file.ReadAt(page, offset); err != nil {
			return err
		}
	}
	return w.node(id, page, bounds)
}

func (w *pageWalk) node(id uint64, page []byte, bounds keyBounds) error {
	elements, ok := parseElements(page)
	if !ok || !bounds.hold(elements) {
		return damaged("page %d is malformed", id)
	}
	for i, e := range elements {
		var err error
		switch {
		case e.isBranch && i+1 < len(elements):
			err = w.page(e.child, keyBounds{e.key, elements[i+1].key})
		case e.isBranch:
			err = w.page(e.child, keyBounds{e.key, bounds.limit})
		case e.bucket == nil:
		case native.Uint64(e.bucket) == 0:
			err = w.node(id, e.bucket[bucketBytes:], keyBounds{})
		default:
			err = w.page(native.Uint64(e.bucket), keyBounds{})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b keyBounds) hold(elements []element) bool {
	if len(elements) == 0 {
		return b.first == nil
	}
	for i := 1; i < len(elements); i++ {
		if bytes.Compare(elements[i-1].key, elements[i].key) >= 0 {
			return false
		}
	}
	return (b.first == nil || bytes.Equal(b.first, elements[0].key)) &&
		(b.limit == nil || bytes.Compare(elements[len(elements)-1].key, b.limit) < 0)
}

// element is a key with a child page, a nested bucket, or a value that is of no interest here.
type element struct {
	key      []byte
	isBranch bool
	child    uint64
	bucket   []byte
}

func parseElements(page []byte) (elements []element, ok bool) {
	if len(page) < pageHeaderBytes {
		return nil, false
	}
	kind, count := native.Uint16(page[8:]), int(native.Uint16(page[10:]))
	if kind != leafPage && (kind != branchPage || count == 0) || pageHeaderBytes+count*elementBytes > len(page) {
		return nil, false
	}
	elements = make([]element, count)
	for i := range elements {
		if elements[i], ok = parseElement(page[pageHeaderBytes+i*elementBytes:], kind); !ok {
			return nil, false
		}
	}
	return elements, true
}

// parseElement reads the element at the start of b, which runs to the end of its page.
func parseElement(b []byte, kind uint16) (e element, ok bool) {
	field := func(i int) uint64 { return uint64(native.Uint32(b[4*i:])) }
	flags, offset, keyBytes, valueBytes := field(0), field(1), field(2), field(3)
	if kind == branchPage {
		flags, offset, keyBytes, valueBytes = 0, field(0), field(1), 0
		e.isBranch, e.child = true, native.Uint64(b[8:])
	}
	if keyBytes == 0 || offset+keyBytes+valueBytes > uint64(len(b)) {
		return element{}, false
	}
	e.key = b[offset:][:keyBytes]
	if flags == bucketElement {
		e.bucket = b[offset+keyBytes:][:valueBytes]
		return e, valueBytes >= bucketBytes
	}
	return e, flags == 0
}
