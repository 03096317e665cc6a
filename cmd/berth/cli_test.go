package main

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/internal/berthtest"
	"github.com/berth-io/berth/server"
)

var updateSessions = flag.Bool("update-sessions", false, "rewrite testdata/sessions with what the commands print")

// shell runs command lines in this process, each with the same variables.
type shell struct {
	env   map[string]string
	stdin string
}

// outcome is what a command printed, and its exit status.
type outcome struct {
	stdout, stderr string
	status         int
}

// newShell returns a shell whose BERTH_SERVER is a new server.
func newShell(t *testing.T, config server.Config) (*shell, *berthtest.Server) {
	t.Helper()
	s := berthtest.Start(t, config)
	return &shell{env: map[string]string{"BERTH_SERVER": s.Addr.GRPC}}, s
}

func (s *shell) process(stdout, stderr *bytes.Buffer) process {
	return process{stdin: strings.NewReader(s.stdin), stdout: stdout, stderr: stderr, getenv: func(name string) string { return s.env[name] }}
}

func (s *shell) run(ctx context.Context, args ...string) outcome {
	var stdout, stderr bytes.Buffer
	status := run(ctx, args, s.process(&stdout, &stderr))
	return outcome{stdout.String(), stderr.String(), status}
}

func (s *shell) succeed(t *testing.T, args ...string) string {
	t.Helper()
	got := s.run(t.Context(), args...)
	require.Zero(t, got.status, "berth %s: %s", strings.Join(args, " "), got.stderr)
	return got.stdout
}

func (s *shell) refuse(t *testing.T, want string, args ...string) {
	t.Helper()
	got := s.run(t.Context(), args...)
	assert.Equal(t, 1, got.status, "berth %s", strings.Join(args, " "))
	assert.Contains(t, got.stderr, want, "berth %s", strings.Join(args, " "))
}

// A session is a transcript of commands, run in testdata/files against one new server.
// A line "$ berth ..." is a command, after any NAME=VALUE variables of its own. What it
// prints follows: stderr with "! " in front, then stdout, then its status unless that is 0.
// Lines that start with "# " are comments.
func TestSessions(t *testing.T) {
	t.Chdir(filepath.Join("testdata", "files"))
	paths, _ := filepath.Glob("../sessions/*.txt")
	require.NotEmpty(t, paths, "there are no sessions")
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			want, err := os.ReadFile(path)
			require.NoError(t, err)
			got := replay(t, string(want))
			if *updateSessions {
				require.NoError(t, os.WriteFile(path, []byte(got), 0o644))
			} else {
				assert.Equal(t, string(want), got, "if this is right, run go test ./cmd/berth -run Sessions -update-sessions")
			}
		})
	}
}

// What a transcript leaves out. A version's revision depends on when derived events were written.
var (
	timestamp       = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z`)
	hash            = regexp.MustCompile(`\b[0-9a-f]{12,}\b`)
	versionRevision = regexp.MustCompile(`(?m)^(\d+ +)\d+ +(YYYY)`)
)

func masked(text string) string {
	text = timestamp.ReplaceAllString(text, "YYYY-MM-DDThh:mm:ssZ")
	text = hash.ReplaceAllString(text, "############")
	return versionRevision.ReplaceAllString(text, "$1#         $2")
}

func replay(t *testing.T, session string) string {
	t.Helper()
	address := berthtest.Start(t, server.Config{}).Addr.GRPC
	var transcript strings.Builder
	for line := range strings.Lines(session) {
		if strings.HasPrefix(line, "# ") {
			transcript.WriteString(line)
		}
		command, ok := strings.CutPrefix(line, "$ ")
		if !ok {
			continue
		}
		variables, args, _ := strings.Cut(command, "berth")
		sh := shell{env: map[string]string{"BERTH_SERVER": address}}
		for variable := range strings.FieldsSeq(variables) {
			name, value, _ := strings.Cut(variable, "=")
			sh.env[name] = value
		}
		transcript.WriteString(line + sh.run(t.Context(), strings.Fields(args)...).transcript() + "\n")
	}
	return masked(transcript.String())
}

func (o outcome) transcript() string {
	var text strings.Builder
	for line := range strings.Lines(o.stderr) {
		text.WriteString("! " + line)
	}
	text.WriteString(o.stdout)
	if o.stdout != "" && !strings.HasSuffix(o.stdout, "\n") {
		text.WriteString("[no newline]\n")
	}
	if o.status != 0 {
		fmt.Fprintf(&text, "[status %d]\n", o.status)
	}
	return text.String()
}
