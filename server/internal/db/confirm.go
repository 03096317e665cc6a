package db

const (
	confirmedEvent = "store.confirmed"
	confirmedMark  = "confirmed" // the revision of the last confirmation, in any epoch
)

// previousEpochs holds the two histories that met in the last restore.
var previousEpochs = NewTextTable("previous-epochs", "epoch")

// PreviousEpochs returns the epoch of the backup that was last restored, and that of what it replaced.
func (s *Snapshot) PreviousEpochs() (epochs []string) {
	for found := range previousEpochs.All(s) {
		if epoch, err := found.Value(); err == nil && epoch != "" {
			epochs = append(epochs, epoch)
		}
	}
	return epochs
}

// Confirm records a person's word that the store holds all that it should.
func (tx *Tx) Confirm() {
	tx.SetMark(confirmedMark, tx.next)
	tx.Emit(Event{Type: confirmedEvent, Message: "confirmed that the store serves all that should run"})
}

// ConfirmedAt returns the revision of the last confirmation, or 0. One that came with a backup does not count.
func (s *Snapshot) ConfirmedAt() Revision {
	if confirmed := s.Mark(confirmedMark); confirmed > s.RestoredAt() {
		return confirmed
	}
	return 0
}

// AwaitsConfirmation reports whether the store was restored, and not confirmed since.
func (s *Snapshot) AwaitsConfirmation() bool { return s.RestoredAt() > 0 && s.ConfirmedAt() == 0 }
