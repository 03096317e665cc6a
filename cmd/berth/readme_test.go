package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var consoleBlock = regexp.MustCompile("(?s)```console\n.*?```\n")

func TestREADMEShowsWhatItsCommandsPrint(t *testing.T) {
	t.Chdir("../..")
	want, err := os.ReadFile("README.md")
	require.NoError(t, err)
	commands := 0
	got := consoleBlock.ReplaceAllStringFunc(string(want), func(block string) string {
		var transcripts []string
		for line := range strings.Lines(block) {
			if args, ok := strings.CutPrefix(line, "$ berth "); ok {
				commands++
				transcripts = append(transcripts, line+new(shell).run(t.Context(), strings.Fields(args)...).transcript())
			}
		}
		return "```console\n" + strings.Join(transcripts, "\n") + "```\n"
	})
	require.NotZero(t, commands, "the README shows no command")
	if *updateSessions {
		require.NoError(t, os.WriteFile("README.md", []byte(got), 0o644))
	} else {
		assert.Equal(t, string(want), got, "if this is right, run go test ./cmd/berth -run README -update-sessions")
	}
}
