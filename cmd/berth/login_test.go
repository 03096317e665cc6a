package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/internal/berthtest"
	"github.com/berth-io/berth/internal/issuertest"
	"github.com/berth-io/berth/server"
)

var ada = issuertest.Claims{"email": "ada@example.org", "groups": []string{"platform"}}

func newLoginShell(t *testing.T) (*shell, *issuertest.Issuer) {
	t.Helper()
	corp := issuertest.Start(t)
	corp.SetUser(ada)
	sh, _ := newShell(t, server.Config{CallersFile: berthtest.WriteFile(t, "callers.yaml", fmt.Sprintf(`
callers: [{name: ci, role: reader, token: token-of-the-reader}]
issuers:
  - {name: corp, url: %q, audience: berth, nameClaim: email, login: true, rules: [{claims: {groups: platform}, role: admin}]}
  - {name: jobs, url: %[1]q, audience: jobs, rules: []}
`, corp.URL))})
	sh.env["HOME"], sh.env["BERTH_RETRY_FOR"] = t.TempDir(), "30s"
	return sh, corp
}

var addressToOpen = regexp.MustCompile(`(?m)^  (http://127\.0\.0\.1:\S+)\n`)

func visit(t *testing.T, address string) int {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
	require.NoError(t, err)
	code, _ := berthtest.Do(t, http.DefaultClient, request)
	return code
}

// loginWith runs berth login, and gives browser the address that it prints.
func (s *shell) loginWith(t *testing.T, browser func(address string), args ...string) outcome {
	t.Helper()
	var stdout bytes.Buffer
	var stderr berthtest.Log
	p, status := s.process(&stdout, nil), make(chan int, 1)
	p.stderr = &stderr
	go func() { status <- run(t.Context(), append([]string{"login"}, args...), p) }()
	berthtest.Eventually(t, "login prints an address or ends", func() bool { return addressToOpen.MatchString(stderr.String()) || len(status) > 0 })
	if found := addressToOpen.FindStringSubmatch(stderr.String()); found != nil {
		browser(found[1])
	}
	ended := <-status
	return outcome{stdout.String(), stderr.String(), ended}
}

func (s *shell) login(t *testing.T, args ...string) outcome {
	t.Helper()
	return s.loginWith(t, func(address string) { assert.Equal(t, http.StatusOK, visit(t, address)) }, args...)
}

// ageLogin makes the saved token pass for expired.
func (s *shell) ageLogin(t *testing.T) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(s.env["HOME"], ".config", "berth", "logins", "*.json"))
	require.Len(t, paths, 1)
	saved, err := loginFile(paths[0]).read()
	require.NoError(t, err)
	saved.Expires = time.Now()
	require.NoError(t, loginFile(paths[0]).write(saved))
}

func TestLoginServesLaterCommandsUntilLogout(t *testing.T) {
	for name, flags := range map[string][]string{"in a browser": nil, "on a device": {"--device", "--issuer", "corp"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sh, corp := newLoginShell(t)
			sh.refuse(t, "run berth login", "whoami")
			got := sh.login(t, flags...)
			require.Equal(t, "Signed in as corp:ada@example.org, with the role admin.\n", got.stdout, got.stderr)
			assert.Regexp(t, `Name: +corp:ada@example.org\nRole: +admin\nIssuer: +`+corp.URL+`\nExpires: +20`, sh.succeed(t, "whoami"))
			assert.Regexp(t, `^Name: +ci\nRole: +reader\n$`, sh.succeed(t, "whoami", "--token", "token-of-the-reader"))
			token := strings.TrimSpace(sh.succeed(t, "token"))
			assert.Contains(t, sh.succeed(t, "whoami", "--token", token), "ada")
			assert.NotContains(t, got.stderr, token)
			assert.Zero(t, corp.Refreshes.Load())

			require.NoError(t, filepath.Walk(filepath.Join(sh.env["HOME"], ".config"), func(path string, info fs.FileInfo, err error) error {
				assert.Zero(t, info.Mode().Perm()&0o077, "others may read %s", path)
				return err
			}))
			_, other := newShell(t, server.Config{CallersFile: berthtest.WriteFile(t, "callers.yaml", "callers: []")})
			sh.refuse(t, "needs a bearer token", "whoami", "--server", other.Addr.GRPC)
			sh.refuse(t, "no issuer to sign in at", "login", "--server", other.Addr.GRPC)

			sh.succeed(t, "logout")
			sh.refuse(t, "needs a bearer token", "whoami")
			sh.refuse(t, "not signed in", "token")
			sh.succeed(t, "logout")
		})
	}
}

func TestCommandsThatRunTogetherRefreshALoginOnce(t *testing.T) {
	t.Parallel()
	sh, corp := newLoginShell(t)
	require.Zero(t, sh.login(t).status)
	for round := range int64(2) {
		sh.ageLogin(t)
		var commands sync.WaitGroup
		for range 4 {
			commands.Go(func() { assert.Contains(t, sh.run(t.Context(), "whoami").stdout, "ada") })
		}
		commands.Wait()
		assert.Equal(t, round+1, corp.Refreshes.Load())
	}

	sh.ageLogin(t)
	corp.Down.Store(true)
	got := sh.run(t.Context(), "whoami", "--retry-for", "0")
	assert.Contains(t, got.stderr, "its issuer does not answer")
	assert.NotContains(t, got.stderr, "cannot reach a server")
	corp.Down.Store(false)
	corp.SetUser(nil)
	sh.refuse(t, "cannot be refreshed", "whoami")
	sh.refuse(t, "run berth login", "get", "apps")
	corp.SetUser(ada)
	require.Zero(t, sh.login(t).status)
	sh.succeed(t, "get", "apps")
}

func TestALoginThatFailsSavesNothing(t *testing.T) {
	t.Parallel()
	sh, corp := newLoginShell(t)
	sh.refuse(t, "--issuer must be corp", "login", "--issuer", "jobs")
	corp.SetUser(nil)
	assert.Contains(t, sh.login(t).stderr, "it refused: access_denied")
	corp.SetUser(issuertest.Claims{"email": "guest@example.org"})
	assert.Contains(t, sh.login(t).stderr, `caller "corp:guest@example.org" is signed in, but no rule`)

	corp.SetUser(ada)
	got := sh.loginWith(t, func(address string) {
		u, err := url.Parse(address)
		require.NoError(t, err)
		query := u.Query()
		assert.Equal(t, http.StatusNotFound, visit(t, query.Get("redirect_uri")+"?code=x&state=guessed"))
		query.Set("nonce", "of another request")
		u.RawQuery = query.Encode()
		visit(t, u.String())
	})
	assert.Contains(t, got.stderr, "answers another request")
	assert.NoDirExists(t, filepath.Join(sh.env["HOME"], ".config"))
}

func TestKeygenNeverReplacesAFile(t *testing.T) {
	sh, path := &shell{}, filepath.Join(t.TempDir(), "berth.keys")
	sh.succeed(t, "keygen", path)
	first, err := os.ReadFile(path)
	require.NoError(t, err)
	sh.refuse(t, "exists", "keygen", path)
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o600), info.Mode().Perm())
	again, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, first, again)

	_, s := newShell(t, server.Config{EncryptionKeysFile: berthtest.WriteFile(t, "keys", string(first)+sh.succeed(t, "keygen"))})
	_, metrics := s.REST(t, http.MethodGet, "/metrics", "")
	assert.Equal(t, 2, strings.Count(metrics, "berth_encryption_key{"))
}
