package rollout_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/internal/simagent"
)

const (
	tick        = 2 * time.Second
	timeout     = 10 * tick
	silentAfter = 6 * tick
	// rounds is how often a fleet goes through trouble and then calms down.
	rounds = 6
)

// simulation is one fleet with two apps, to which things happen at random.
type simulation struct {
	*berth
	random   *rand.Rand
	clusters []*cluster
	apps     []*app
	served   map[place]*berthv1.Target
	seen     map[place]*record
	calm     bool
	edits    int

	broken invariant
	log    []string
}

type cluster struct {
	*simagent.Agent
	name              string
	ring, capacity    int
	draining, deleted bool
	// changed is when it last joined, left or came back, and quiet when its agent was last cut off.
	changed, quiet time.Time
}

func newSimulation(t *testing.T, seed int, options ...grpc.DialOption) *simulation {
	s := &simulation{
		berth: startBerth(t, silentAfter, options...), random: rand.New(rand.NewPCG(uint64(seed), 0)), seen: map[place]*record{},
	}
	s.apply("{kind: Intent, name: everywhere, allOf: [{selector: '*'}]}")
	for range 4 + s.random.IntN(3) {
		s.addCluster()
	}
	s.apps = []*app{newApp("shop", s.random), newApp("blog", s.random)}
	return s
}

func (s *simulation) run() {
	for _, a := range s.apps {
		s.apply(a.documents()...)
		s.logf("%s", a.documents()[0])
		s.commit(a, false)
	}
	s.look()
	for round := 0; s.calmDown() && round < rounds; round++ {
		s.calm = false
		for _, a := range s.apps {
			s.editAndCommit(a)
		}
		s.look()
		for range 4 + s.random.IntN(14) {
			if s.random.IntN(2) == 0 {
				s.disturb()
				s.look()
			}
			s.step()
		}
	}
}

// look lets the server act, and checks what it has done.
func (s *simulation) look() {
	s.pass(tick / 2)
	s.check()
}

// step lets every agent act and report, and people approve now and then.
func (s *simulation) step() {
	for _, c := range s.clusters {
		if !s.calm && !c.Silent && s.random.IntN(10) == 0 {
			// Nobody could tell an old report from a new one if a rollback has brought its hash back.
			old := c.OldReports()
			old.Targets = slices.DeleteFunc(old.Targets, func(r *berthv1.TargetReport) bool {
				return r.GetHash() == s.served[place{r.GetApp(), r.GetComponent(), c.name}].GetHash()
			})
			s.send(c, old)
		}
	}
	for _, a := range s.apps {
		if rollout := a.status.GetRollout(); rollout.GetState() == "awaiting_approval" && (s.calm || s.random.IntN(2) == 0) {
			_, err := s.ApproveRollout(s.t.Context(), &berthv1.ApproveRolloutRequest{Name: a.name, Stage: rollout.GetStage()})
			a.current.approved[a.current.stage] = s.did(err, "approve", a.name)
		}
	}
	served := map[string][]*berthv1.Target{}
	for _, at := range sortedPlaces(s.served) {
		served[at.cluster] = append(served[at.cluster], s.served[at])
	}
	for _, c := range s.clusters {
		if c.Silent {
			c.quiet = time.Now()
			continue
		}
		s.send(c, c.Step(served[c.name]))
	}
	s.checkExclusive()
	s.pass(tick)
	s.check()
}

func (s *simulation) send(c *cluster, report *berthv1.ReportTargetsRequest) {
	if report != nil {
		_, err := s.ReportTargets(s.t.Context(), report)
		require.NoError(s.t, err)
		s.noteReport(c, report)
		s.pass(0) // A seed tells one story only if the server never runs beside the agents.
	}
}

// calmDown ends all trouble, after which every rollout must end. It reports whether the
// simulation can go on, which it cannot if what a deleted cluster had finds no room elsewhere.
func (s *simulation) calmDown() bool {
	s.logf("calm")
	for _, at := range sortedPlaces(s.served) {
		if s.cluster(at.cluster).deleted && s.served[at] != nil {
			if _, err := s.commitPlan(at.app, true); !s.did(err, "place", at.app) {
				return false
			}
			s.look()
		}
	}
	s.calm = true
	for _, c := range s.clusters {
		c.Silent = c.deleted
		c.Recover()
	}
	for ticks := 0; s.broken == "" && slices.ContainsFunc(s.apps, func(a *app) bool { return !a.isSettled() }); ticks++ {
		for _, a := range s.apps {
			if rollout := a.status.GetRollout(); rollout.GetState() == "failed" || strings.Contains(rollout.GetReason(), "paused") {
				s.resume(a)
			}
			s.hold(ticks < 100 || a.isSettled(), rolloutsEnd, "%s stays at %v", a.name, a.status)
		}
		s.step()
	}
	s.checkEnd()
	return s.broken == ""
}

func (a *app) isSettled() bool {
	summary := a.status.GetSummary()
	return a.current.stage == rings && int(summary.GetHealthy()) == len(a.status.GetTargets())
}

func (s *simulation) disturb() {
	ctx, a, c := s.t.Context(), pick(s.random, s.apps...), pick(s.random, s.clusters...)
	switch n := s.random.IntN(20); {
	case n < 7:
		s.editAndCommit(a)
	case n < 8:
		_, err := s.PauseRollout(ctx, &berthv1.PauseRolloutRequest{Name: a.name})
		s.did(err, "pause", a.name)
	case n < 9:
		s.resume(a)
	case n < 10:
		_, err := s.AbortRollout(ctx, &berthv1.AbortRolloutRequest{Name: a.name})
		s.did(err, "abort", a.name)
	case n < 11:
		_, err := s.RollbackApp(ctx, &berthv1.RollbackAppRequest{Name: a.name, Release: int32(s.random.IntN(len(a.releases)))})
		s.did(err, "roll back", a.name)
	case n < 12:
		s.logf("restart")
		s.restart(0)
	case n < 13 && len(s.clusters) < 9:
		s.addCluster()
		s.placeAll()
	case c.deleted:
	case n < 16:
		c.Silent, c.quiet = !c.Silent, time.Now()
		s.logf("%s is cut off: %t", c.name, c.Silent)
	case slices.Index(s.clusters, c) < 2: // Each zone keeps a cluster.
	case n < 19:
		c.draining, c.changed = !c.draining, time.Now()
		state := map[bool]string{true: "draining", false: "ready"}[c.draining]
		_, err := s.UpdateCluster(ctx, &berthv1.UpdateClusterRequest{Provider: provider, Name: c.name, State: state})
		s.did(err, state, c.name)
		s.placeAll()
	default:
		c.PowerOff()
		c.deleted, c.changed = true, time.Now()
		_, err := s.DeleteCluster(ctx, &berthv1.DeleteClusterRequest{Provider: provider, Name: c.name})
		s.did(err, "delete", c.name)
		s.placeAll()
	}
}

func (s *simulation) addCluster() {
	n := len(s.clusters)
	c := &cluster{name: fmt.Sprint("c", n), ring: s.random.IntN(rings), capacity: 4 + s.random.IntN(8), changed: time.Now()}
	c.Agent = &simagent.Agent{Cluster: provider + "/" + c.name, Outcome: s.outcome, Heartbeat: 2 * tick, Stopping: pick(s.random, 0, 0, 2*tick)}
	s.clusters = append(s.clusters, c)
	file := fmt.Sprintf("{kind: Cluster, name: %s, labels: {ring: %d, zone: %c}, capacity: {cpu: %d}}", c.name, c.ring, "ab"[n%2], c.capacity)
	s.logf("%s", file)
	s.apply(file)
}

func (s *simulation) outcome(*berthv1.Target) simagent.Outcome {
	switch n := s.random.IntN(100); {
	case s.calm || n < 70:
		return simagent.Outcome{}
	case n < 95:
		return simagent.Outcome{Applying: time.Duration(1+n%3) * tick}
	case n < 96:
		return simagent.Outcome{Applying: time.Hour}
	default:
		return simagent.Outcome{Failing: pick(s.random, tick, time.Hour)}
	}
}

func (s *simulation) editAndCommit(a *app) {
	s.edits++
	a.edit(s.random, fmt.Sprint("v", s.edits))
	s.apply(a.documents()...)
	s.commit(a, false)
}

func (s *simulation) placeAll() {
	for _, a := range s.apps {
		if !a.follow {
			s.commit(a, true)
		}
	}
}

func (s *simulation) commit(a *app, clustersOnly bool) {
	number, err := s.commitPlan(a.name, clustersOnly)
	switch {
	case clustersOnly:
		s.did(err, "place", a.name)
	case s.did(err, "commit", fmt.Sprint(a.name, " ", a.edited)) && a.releases[number] == nil:
		a.begin(number, a.edited, false)
	}
}

func (s *simulation) resume(a *app) {
	_, err := s.ResumeRollout(s.t.Context(), &berthv1.ResumeRolloutRequest{Name: a.name})
	s.did(err, "resume", a.name)
}

// did reports whether a request was carried out. It may be refused, as when nothing has room.
func (s *simulation) did(err error, verb, object string) bool {
	s.pass(0)
	s.logf("%s %s: %v", verb, object, err)
	require.Contains(s.t, []codes.Code{codes.OK, codes.FailedPrecondition, codes.NotFound}, status.Code(err), "%v", err)
	return err == nil
}

func (s *simulation) logf(format string, args ...any) {
	if s.broken == "" {
		s.log = append(s.log, time.Now().UTC().Format("04:05 ")+fmt.Sprintf(format, args...))
	}
}

// story returns all that has happened, up to the first invariant that broke.
func (s *simulation) story() string { return strings.Join(s.log, "\n") }
