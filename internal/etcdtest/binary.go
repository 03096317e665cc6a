//go:build unix

package etcdtest

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
)

// binary returns the path of the etcd to run, which it builds if no earlier test has.
var binary = sync.OnceValues(func() (string, error) {
	if named := os.Getenv("BERTH_TEST_ETCD"); named != "" {
		return exec.LookPath(named)
	}
	root, err := runGo("", "list", "-m", "-f", "{{.Dir}}", "github.com/berth-io/berth")
	if err != nil {
		return "", err
	}
	source := filepath.Join(root, "tools", "etcd")
	path, err := cachePath(source)
	if err != nil {
		return "", err
	}
	return path, buildOnce(source, path)
})

// cachePath names the binary for its sources, so that checkouts share it until they differ.
func cachePath(source string) (string, error) {
	digest := sha256.New()
	for _, name := range []string{"go.mod", "go.sum", "main.go"} {
		content, err := os.ReadFile(filepath.Join(source, name))
		if err != nil {
			return "", err
		}
		digest.Write(content)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = os.TempDir()
	}
	dir := filepath.Join(cache, "berth-test")
	name := fmt.Sprintf("etcd-%s-%s-%x", runtime.GOOS, runtime.GOARCH, digest.Sum(nil)[:8])
	return filepath.Join(dir, name), os.MkdirAll(dir, 0o700)
}

// buildOnce holds a file lock, because each package's tests are a process of their own.
func buildOnce(source, path string) error {
	lock, err := os.OpenFile(path+".lock", os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return fmt.Errorf("lock %s: %w", lock.Name(), err)
	}
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	if _, err := runGo(source, "build", "-o", path+".new", "."); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

func runGo(dir string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(os.Environ(), "GOWORK=off")
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}
