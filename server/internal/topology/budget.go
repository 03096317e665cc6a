package topology

import (
	"github.com/berth-io/berth/server/internal/limits"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/tosca"
	"github.com/berth-io/berth/server/internal/value"
)

// cost measures what functions produce. Results are shared, not copied, so a few
// lines can stand for more than any answer could hold: each use is counted in full.
type cost struct{ values, bytes int }

// These keep the Go stack near 100 MiB: a value that waits on another takes about 8 KiB of
// it, and a function inside another about 1 KiB.
const (
	longestChain   = 12_000
	deepestNesting = 3 * longestChain
)

// spend adds to what has been produced, and reports whether that is still allowed.
func (e *evaluator) spend(x *tosca.Expr, more cost) bool {
	e.spent.values += more.values
	e.spent.bytes += more.bytes
	switch {
	case e.stopped != "":
	case e.spent.values > e.limits.Values:
		e.stop(limits.Values.Exceeded(x.Pos(), "values once functions are evaluated", e.limits.Values))
	case e.spent.bytes > e.limits.UnpackedBytes:
		e.stop(limits.UnpackedBytes.Exceeded(x.Pos(), "bytes of text once functions are evaluated", e.limits.UnpackedBytes))
	case len(e.active) > longestChain || e.nesting > deepestNesting:
		e.stop(problem.NewAt(problem.Exhausted, problem.ReasonLimitExceeded, x.Pos(),
			"more than %d values in a row depend on one another", longestChain))
	}
	return e.stopped == ""
}

func (e *evaluator) stop(err error) outcome {
	if e.stopped == "" {
		e.stopped = problem.Of(err)[0].Message
		if e.findings != nil {
			e.findings.exceeded = err
		}
	}
	return outcome{waits: e.stopped}
}

// counted returns result if the limits leave room for it.
func (e *evaluator) counted(x *tosca.Expr, result outcome) outcome {
	if result.value != nil && !e.count(x, result.value, 1) {
		return outcome{waits: e.stopped}
	}
	return result
}

func (e *evaluator) count(x *tosca.Expr, v *value.Value, depth int) bool {
	if depth > e.limits.Depth {
		e.stop(limits.Depth.Exceeded(x.Pos(), "levels of nesting once functions are evaluated", e.limits.Depth))
	}
	if !e.spend(x, cost{values: 1, bytes: len(v.Text())}) {
		return false
	}
	for _, item := range v.Items() {
		if !e.count(x, item, depth+1) {
			return false
		}
	}
	for _, entry := range v.Entries() {
		if e.spent.bytes += len(entry.Key); !e.count(x, entry.Value, depth+1) {
			return false
		}
	}
	return true
}
