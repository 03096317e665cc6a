package rollout_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
)

// TestScenarios runs the files that testdata/README.md describes. It runs each a second time
// with a restart before each step, which must change nothing.
func TestScenarios(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txt"), func(t *testing.T) {
			t.Parallel()
			for _, restarts := range []bool{false, true} {
				synctest.Test(t, func(t *testing.T) { newScenario(t).run(file, parseSteps(string(text)), restarts) })
			}
		})
	}
}

type step struct {
	line    int
	refused bool
	verb    string
	args    []string
	block   string
}

func parseSteps(text string) (steps []step) {
	for i, line := range strings.Split(text, "\n") {
		if indented, ok := strings.CutPrefix(line, "  "); ok {
			steps[len(steps)-1].block += indented + "\n"
			continue
		}
		line, _, _ = strings.Cut(line, "#")
		line, refused := strings.CutPrefix(line, "!")
		if words := strings.Fields(line); len(words) > 0 {
			steps = append(steps, step{line: i + 1, refused: refused, verb: words[0], args: words[1:]})
		}
	}
	return steps
}

// arg returns an argument, or nothing if there are fewer.
func (s step) arg(i int) string {
	if i < len(s.args) {
		return s.args[i]
	}
	return ""
}

func (s *scenario) run(file string, steps []step, restarts bool) {
	var at step
	defer func() {
		if s.t.Failed() {
			s.t.Logf("%s:%d: %s %s (with restarts: %t)\n%v", file, at.line, at.verb, strings.Join(at.args, " "), restarts, s.lastStatus)
		}
	}()
	for _, at = range steps {
		if s.check(at) {
			continue
		}
		// A restart gives a target its whole timeout again, so there is none between two waits.
		if restarts && at.verb != "wait" {
			s.restart(0)
			s.pass(moment)
		}
		s.revisionBefore = s.revision()
		err := s.act(at)
		require.Equal(s.t, at.refused, err != nil, "whether it is refused: %v", err)
		s.pass(moment)
	}
}

// check runs a step that says what must hold, and reports whether it is one.
func (s *scenario) check(st step) bool {
	var got []string
	want := st.args
	switch st.verb {
	case "served":
		got, want = s.servedOf(st.arg(0)), st.args[1:]
	case "rollout":
		head, reason, _ := strings.Cut(strings.Join(st.args, " "), ":")
		rollout := s.shopStatus().GetRollout()
		require.Equal(s.t, strings.TrimSpace(head), strings.TrimSpace(rollout.GetState()+" "+rollout.GetStage()))
		require.Contains(s.t, rollout.GetReason(), strings.TrimSpace(reason))
		return true
	case "status":
		for _, target := range s.shopStatus().GetTargets() {
			got = append(got, fmt.Sprintf("%s/%s=%s", target.GetCluster().GetName(), target.GetComponent(), target.GetState()))
		}
		require.Subset(s.t, got, want)
		return true
	case "summary":
		for field, count := range s.shopStatus().GetSummary().ProtoReflect().Range {
			got = append(got, fmt.Sprintf("%s=%d", field.Name(), count.Int()))
		}
	case "stages":
		got = s.plannedStages()
	case "plan-says":
		require.Contains(s.t, s.planRemarks(), strings.Join(st.args, " "))
		return true
	case "events":
		got = s.newTargetEvents()
	case "no-writes":
		require.Equal(s.t, s.revisionBefore, s.revision())
		return true
	default:
		return false
	}
	require.Equal(s.t, strings.Join(slices.Sorted(slices.Values(want)), " "), strings.Join(slices.Sorted(slices.Values(got)), " "))
	return true
}

func (s *scenario) shopStatus() *berthv1.GetAppStatusResponse {
	s.lastStatus = s.status(shop)
	return s.lastStatus
}

func (s *scenario) servedOf(component string) (served []string) {
	s.shopStatus()
	for _, target := range s.targets() {
		if target.GetComponent() == component {
			text := target.GetCluster().GetName() + "=" + cmp.Or(versionOf(target), "none")
			if target.GetInstanceCount() != 1 {
				text += fmt.Sprint("x", target.GetInstanceCount())
			}
			served = append(served, text)
		}
	}
	return served
}

func (s *scenario) plan() *berthv1.PlanAppResponse {
	plan, err := s.PlanApp(s.t.Context(), &berthv1.PlanAppRequest{Name: shop})
	require.NoError(s.t, err)
	return plan
}

func (s *scenario) plannedStages() (stages []string) {
	for _, stage := range s.plan().GetStages() {
		var names []string
		for _, cluster := range stage.GetClusters() {
			names = append(names, cluster.GetName())
		}
		if len(names) > 0 {
			stages = append(stages, stage.GetName()+"="+strings.Join(names, ","))
		}
	}
	return stages
}

func (s *scenario) planRemarks() string {
	plan := s.plan()
	var remarks []string
	for _, warning := range plan.GetWarnings() {
		remarks = append(remarks, warning.GetMessage())
	}
	for _, stage := range plan.GetStages() {
		remarks = append(remarks, stage.GetNotes()...)
	}
	return strings.Join(remarks, "\n")
}

func (s *scenario) revision() int64 {
	list, err := s.ListApps(s.t.Context(), &berthv1.ListAppsRequest{})
	require.NoError(s.t, err)
	return list.GetRevision()
}

func (s *scenario) newTargetEvents() (types []string) {
	list, err := s.ListEvents(s.t.Context(), &berthv1.ListEventsRequest{PageSize: 1000})
	require.NoError(s.t, err)
	for _, event := range list.GetEvents() {
		if event.GetRevision() > s.eventsSeen && strings.HasPrefix(event.GetType(), "target.") {
			types = append(types, event.GetType())
		}
	}
	s.eventsSeen = s.revision()
	return types
}
