package placement

import (
	"strings"
	"testing"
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
		if err != nil || s.Matches(labels) != want {
			t.Errorf("%s: matches = %v, error %v; want %v", text, !want, err, want)
		}
		if again, err := ParseSelector(s.String()); err != nil || again.String() != s.String() {
			t.Errorf("%s is written %s, which reads as %s, %v", text, s, again, err)
		}
	}
}

func TestBadSelectorsSayWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		" ": `write "*"`, "a,": "expected a label key at the end", "!a=b": `expected a comma before "=b"`,
		"a in b": `expected "("`, "a in (b": `a comma or ")" at the end`, "a>x": "whole number", "a=b=c": "expected a comma",
		"city=New York": "in double quotes", "region:eu": `before ":eu"`, `a="b`: "not closed", "*,a": "expected a label key",
	} {
		if _, err := ParseSelector(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: error %v, want one with %q", text, err, want)
		}
	}
}
