package main

import (
	"io/fs"
	"log/slog"
	"math"
	"os"
	"path"
	"runtime/debug"
	"strconv"
	"strings"
)

// respectMemoryCap makes the collector work harder as the process nears its cap. Left to
// itself, Go lets the heap grow to twice what is live, and is killed for its garbage.
func respectMemoryCap(log *slog.Logger) {
	if limit := memoryCap(os.DirFS("/")); limit != math.MaxInt64 && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(limit / 4 * 3)
		log.Info("memory is capped", "cap_mib", limit>>20)
	}
}

// memoryCap returns the least of Linux's caps on this process, from its control groups and
// "ulimit -d", or math.MaxInt64 if there is none.
func memoryCap(root fs.FS) int64 {
	least := int64(math.MaxInt64)
	read := func(name string) string {
		text, _ := fs.ReadFile(root, name) // A file that is missing sets no cap.
		return string(text)
	}
	lower := func(text string) {
		figure, _, _ := strings.Cut(strings.TrimSpace(text), " ")
		// Version 1 of control groups spells "none" as a number near 2^63.
		if n, err := strconv.ParseInt(figure, 10, 64); err == nil && n > 0 && n < 1<<62 {
			least = min(least, n)
		}
	}
	_, dataSize, _ := strings.Cut(read("proc/self/limits"), "Max data size")
	lower(dataSize)
	lower(read("sys/fs/cgroup/memory/memory.limit_in_bytes"))
	for line := range strings.Lines(read("proc/self/cgroup")) {
		if group, ok := strings.CutPrefix(strings.TrimSpace(line), "0::"); ok {
			for group = path.Join("/", group); group != "/"; group = path.Dir(group) {
				lower(read("sys/fs/cgroup" + group + "/memory.max"))
			}
		}
	}
	lower(read("sys/fs/cgroup/memory.max"))
	return least
}
