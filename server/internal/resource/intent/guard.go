package intent

import (
	"strconv"

	"github.com/berth-io/berth/server/internal/plan"
	"github.com/berth-io/berth/server/internal/problem"
	"github.com/berth-io/berth/server/internal/resource"
	"github.com/berth-io/berth/server/internal/resource/cluster"
)

// CheckRemoved refuses a commit that removes more clusters than maxRemoved, unless that is nil.
func (c Commit) CheckRemoved(maxRemoved *int32) error {
	const mostNamed = 5
	if maxRemoved == nil || len(c.Removed) <= int(*maxRemoved) {
		return nil
	}
	return problem.New(problem.Precondition, plan.ReasonRemovesMore, "the commit removes %d of the intent's clusters (%s), and maxRemoved allows %d",
		len(c.Removed), resource.FirstOf(cluster.Names(c.Removed), mostNamed), *maxRemoved).With("removed", strconv.Itoa(len(c.Removed)))
}
