package render

import (
	"bufio"
	"container/list"
	"crypto/sha256"
	"encoding/binary"
	"sync"

	"github.com/berth-io/berth/server/internal/value"
)

// Cache keeps parsed layers, merged templates and rendered files by the hash of what they
// were made from, so nothing in it can go stale. When it is full, it drops what was used
// longest ago. It is safe for concurrent use, and a nil *Cache keeps nothing.
type Cache struct {
	capacity int

	mu      sync.Mutex
	size    int
	byKey   map[string]*list.Element
	recency list.List // of cacheEntry, the latest first
}

type cacheEntry struct {
	key  string
	item sized
	size int
}

// sized is something that knows about how many bytes it keeps alive.
type sized interface{ memory() int }

// What an entry and a value cost beyond their text, in bytes, rounded up.
const (
	entryOverhead = 512
	valueOverhead = 192
)

// NewCache returns a cache that keeps about capacity bytes alive at most.
func NewCache(capacity int) *Cache {
	return &Cache{capacity: capacity, byKey: map[string]*list.Element{}}
}

// cached returns the item under key, building it if need be. Two callers may both build.
func cached[T sized](c *Cache, key func() string, build func() T) T {
	if c == nil {
		return build()
	}
	k := key()
	if item, ok := c.get(k).(T); ok {
		return item
	}
	item := build()
	c.put(k, item)
	return item
}

func (c *Cache) get(key string) sized {
	c.mu.Lock()
	defer c.mu.Unlock()
	element := c.byKey[key]
	if element == nil {
		return nil
	}
	c.recency.MoveToFront(element)
	return element.Value.(cacheEntry).item
}

func (c *Cache) put(key string, item sized) {
	size := item.memory() + entryOverhead
	c.mu.Lock()
	defer c.mu.Unlock()
	if size > c.capacity || c.byKey[key] != nil {
		return
	}
	c.byKey[key] = c.recency.PushFront(cacheEntry{key: key, item: item, size: size})
	c.size += size
	for c.size > c.capacity {
		oldest := c.recency.Remove(c.recency.Back()).(cacheEntry)
		delete(c.byKey, oldest.key)
		c.size -= oldest.size
	}
}

// estimateMemory sizes the values read from d, unless nothing is kept anyway.
func (c *Cache) estimateMemory(d *document, values []*value.Value) int {
	if c == nil {
		return 0
	}
	size := 2 * len(d.Data)
	for _, v := range values {
		count, text := measure(v)
		size += count*valueOverhead + text
	}
	return size
}

// measure counts the values in v and the bytes of its keys and strings.
func measure(v *value.Value) (count, text int) {
	if v == nil {
		return 0, 0
	}
	count, text = measure(v.Attrs())
	if v.Kind() == value.String {
		text += len(v.Text())
	}
	for _, item := range v.Items() {
		n, t := measure(item)
		count, text = count+n, text+t
	}
	for _, e := range v.Entries() {
		n, t := measure(e.Value)
		count, text = count+n, text+t+len(e.Key)
	}
	return count + 1, text
}

// digest is the SHA-256, as raw bytes, of the parts, each after its length.
func digest(parts ...string) string {
	hash := sha256.New()
	// A hash takes no string, so a large one passes through this instead of being copied whole.
	buffered := bufio.NewWriterSize(hash, 8*hash.BlockSize())
	for _, part := range parts {
		_, _ = buffered.Write(binary.BigEndian.AppendUint64(buffered.AvailableBuffer(), uint64(len(part))))
		_, _ = buffered.WriteString(part)
	}
	_ = buffered.Flush() // writing to a hash cannot fail
	return string(hash.Sum(nil))
}
