package placement

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-io/berth/server/internal/problem"
)

func TestSelectorsMeanWhatKubernetesMeans(t *testing.T) {
	labels := LabelsOf(map[string]string{"region": "eu", "edge": "", "rack": "007", "in": "notin", "city": `New "York"`, "a.io/b": "x"})
	for text, want := range map[string]bool{
		"*": true, "region": true, "!region": false, "gpu": false, "!gpu": true,
		"region=eu": true, "region == eu": true, "region=EU": false, "region=": false, "edge=": true, "gpu=": false,
		"region!=eu": false, "region!=us": true, "gpu!=l4": true, "gpu!=": true, "edge!=": false,
		"region in (us, eu)": true, "region in(us)": false, "gpu in (l4)": false, "edge in ()": true, "edge in (a,)": true,
		"region notin (us,eu)": false, "gpu notin (l4)": true,
		"rack=7": false, "rack>6": true, "rack>7": false, "rack<8": true, "region>0": false, "gpu<1": false,
		"region=eu,edge,!gpu": true, "region=eu,region=us": false, "edge=,region": true,
		"in in (notin)": true, "a.io/b=x": true, `city="New \"York\""`: true,
	} {
		s, err := ParseSelector(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, s.Matches(labels), text)
		again, err := ParseSelector(s.String())
		require.NoError(t, err, text)
		assert.Equal(t, s.String(), again.String(), text)
	}
}

func TestBadSelectorsSayWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		" ": `write "*"`, "a,": "expected a label key at the end", "!a=b": `expected a comma before "=b"`,
		"a in b": `expected "("`, "a in (b": `a comma or ")" at the end`, "a>x": "whole number", "a=b=c": "expected a comma",
		"city=New York": "in double quotes", "region:eu": `before ":eu"`, `a="b`: "not closed", "*,a": "expected a label key",
	} {
		_, err := ParseSelector(text)
		assert.ErrorContains(t, err, want, text)
	}
}

// FuzzSelector checks that a selector is refused with a reason, or else survives being written,
// and selects the same clusters through the index as it does one by one.
func FuzzSelector(f *testing.F) {
	for _, seed := range []string{
		"*", "gpu", "!gpu", "tier==1", "tier!=,rack>2", "rack<-1", "tier in (0, 1,),gpu notin (l4)", `city="São \"Paulo\"\n"`, "in in (in)",
	} {
		f.Add(seed)
	}
	clusters := newWorld(1, 5).clusters(20)
	inv := NewInventory(clusters...)
	f.Fuzz(func(t *testing.T, text string) {
		s, err := ParseSelector(text)
		if err != nil {
			require.Equal(t, problem.Invalid, problem.ClassOf(err))
			return
		}
		again, err := ParseSelector(s.String())
		require.NoError(t, err)
		require.Equal(t, s, again)
		matches := 0
		for _, c := range clusters {
			if s.Matches(c.Labels) {
				matches++
			}
		}
		require.Equal(t, matches, inv.Count("", s))
	})
}
