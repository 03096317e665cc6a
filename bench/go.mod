// The path lies under server/ so that the engines, in server/internal, may be imported.
module github.com/berth-io/berth/server/bench

go 1.26.0

require github.com/berth-io/berth v0.0.0

require (
	github.com/aclements/go-moremath v0.0.0-20210112150236-f10218a38794 // indirect
	golang.org/x/perf v0.0.0-20260929162123-406019bb8b68 // indirect
	k8s.io/apimachinery v0.37.2 // indirect
)

replace github.com/berth-io/berth => ../

tool golang.org/x/perf/cmd/benchstat
