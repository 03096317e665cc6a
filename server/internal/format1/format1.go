// Package format1 reads the records of storage format 1, and turns them into today's.
// Nothing else knows those layouts: JSON, or fields one after another with no names.
//
// It imports db, stored and the resource packages, and only the wiring imports it.
package format1

import (
	"encoding/binary"
	"errors"
	"iter"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/berth-io/berth/server/internal/db"
	"github.com/berth-io/berth/server/internal/stored"
)

// Migrate is the db.Migration from format 1.
func Migrate(old iter.Seq2[db.Row, error], tx *db.MigrationTx) error {
	// Plans become releases, for which those of an app are needed together.
	plans := oldPlans{contents: map[string][]byte{}}
	for row, err := range old {
		if convert := converters[row.Table]; err == nil && convert != nil {
			err = convert(&row)
		}
		if err != nil {
			return unreadable(row.Table, row.Name, err)
		}
		if !plans.take(row) {
			tx.PutRow(row)
		}
	}
	return plans.store(tx)
}

func unreadable(table, name string, err error) error {
	return db.Damaged("the record %q of table %q, in format 1, cannot be read: %v", db.DisplayName(name), table, err)
}

// converters has each table whose records were more than plain text.
var converters = map[string]func(*db.Row) error{
	"events":              convertData(events),
	"requests":            convertData(request),
	"request-ages":        requestAge,
	"applied-by":          convertData(membership),
	"clusters":            convertData(clusterRecord),
	"intents":             convertData(intentRecord),
	"placements":          convertData(placementRecord),
	"deployments":         convertData(sameFields[*stored.DeploymentSummary]),
	"deployment-sources":  convertData(deploymentSource),
	"instance-ids":        convertData(instancePool),
	"instance-attributes": convertData(instanceReport),
	"config-sets":         convertData(configSet),
	"override-sets":       convertData(overrides),
	"config-publications": convertData(publication),
	"config-files":        convertData(renderedFiles),
	"apps":                convertData(appRecord),
	"targets":             convertData(servedTarget),
}

func convertData[M proto.Message](convert func(data []byte) (M, error)) func(*db.Row) error {
	return func(row *db.Row) error {
		m, err := convert(row.Data)
		if err == nil {
			row.Data = db.Encode(m)
		}
		return err
	}
}

// sameFields reads JSON whose names are those of the message.
func sameFields[M proto.Message](data []byte) (m M, err error) {
	m = m.ProtoReflect().New().Interface().(M)
	return m, protojson.Unmarshal(data, m)
}

var errCutShort = errors.New("it is cut short")

// fields reads varints, and bytes that follow their length. After one that is cut short,
// all are empty and err is set.
type fields struct {
	rest []byte
	err  error
}

func (f *fields) fail() { f.rest, f.err = nil, errCutShort }

func (f *fields) number() int64 {
	n, size := binary.Varint(f.rest)
	if size <= 0 {
		f.fail()
		return 0
	}
	f.rest = f.rest[size:]
	return n
}

func (f *fields) bytes() []byte {
	field, size := protowire.ConsumeBytes(f.rest)
	if size < 0 {
		f.fail()
		return nil
	}
	f.rest = f.rest[size:]
	return field
}

func (f *fields) text() string { return string(f.bytes()) }
