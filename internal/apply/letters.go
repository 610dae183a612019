package apply

import "context"

// clearLetters takes away the dead letter of each key that has been read anew.
// If the new version is bad too, fileLetters writes a new one.
func clearLetters(ctx context.Context, b *batch) error {
	if onFile, err := b.draftLetters(ctx); err != nil || !onFile {
		return err
	}
	if b.rollingBack() || b.expiring() { // which have not read the source
		return b.q.ClearRollbackLetters(ctx, b.Pipeline.ID)
	}
	return b.q.ClearLetters(ctx, b.Pipeline.ID)
}

// draftLetters completes the delta's dead letters, and marks those that were only
// read again. It reports whether the pipeline has any on file.
func (b *batch) draftLetters(ctx context.Context) (onFile bool, err error) {
	if err := b.q.FillPayloads(ctx, b.Target.Layout.FieldNames()); err != nil {
		return false, err
	}
	if onFile, err = b.q.HasLetters(ctx, b.Pipeline.ID); err != nil || !onFile || !b.rereading() {
		return onFile, err
	}
	return true, b.q.RecogniseLetters(ctx, b.Pipeline.ID)
}

func fileLetters(ctx context.Context, b *batch) error {
	return b.q.FileLetters(ctx, b.Pipeline.ID, b.number)
}
