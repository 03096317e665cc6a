package client

import (
	"context"
	"crypto/rand"
	"errors"
	"io"

	"google.golang.org/protobuf/proto"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
)

const restoreChunkBytes = 1 << 20

// BackupTo writes a backup to w, and returns the revision that it is of.
// After an error, what w was given is no backup.
func (c *Client) BackupTo(ctx context.Context, w io.Writer, request *berthv1.BackupRequest) (revision int64, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := c.Backup(ctx, request)
	if err != nil {
		return 0, err
	}
	err = receive(stream, func(chunk *berthv1.BackupResponse) error {
		revision = max(revision, chunk.GetRevision())
		_, err := w.Write(chunk.GetData())
		return err
	})
	return revision, err
}

// RestoreFrom replaces what the server stores with the backup that r holds.
// The request carries the options, and no data.
func (c *Client) RestoreFrom(ctx context.Context, r io.Reader, request *berthv1.RestoreRequest) (*berthv1.RestoreResponse, error) {
	// Cancelling, rather than closing, the stream tells the server that r failed.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := c.Restore(ctx)
	if err != nil {
		return nil, err
	}
	chunk := &berthv1.RestoreRequest{RequestId: rand.Text()}
	proto.Merge(chunk, request)
	for ; ; chunk = new(berthv1.RestoreRequest) {
		if chunk.Data, err = io.ReadAll(io.LimitReader(r, restoreChunkBytes)); err != nil {
			return nil, err
		}
		// io.EOF means that the server has answered; CloseAndRecv says what.
		err := stream.Send(chunk)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		if err != nil || len(chunk.GetData()) < restoreChunkBytes {
			return stream.CloseAndRecv()
		}
	}
}
