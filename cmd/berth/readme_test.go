package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var consoleBlock = regexp.MustCompile("(?s)```console\n.*?```\n")

func TestREADMEShowsWhatItsCommandsPrint(t *testing.T) {
	t.Chdir("../..")
	want, err := os.ReadFile("README.md")
	if err != nil {
		t.Fatal(err)
	}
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
	if commands == 0 {
		t.Fatal("the README shows no command")
	}
	if *updateSessions {
		if err := os.WriteFile("README.md", []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("(-want +got); if this is right, run go test ./cmd/berth -run README -update-sessions:\n%s", diff)
	}
}
