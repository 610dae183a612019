package apply

import "context"

// clearLetters takes away the dead letter of each key that has been read anew.
// If the new version is bad too, fileLetters writes a new one.
func clearLetters(ctx context.Context, b *batch) error {
	if err := b.q.FillPayloads(ctx, b.Target.Layout.FieldNames()); err != nil {
		return err
	}
	if has, err := b.q.HasLetters(ctx, b.Pipeline.ID); err != nil || !has {
		return err
	}
	if b.rereading() {
		if err := b.q.RecogniseLetters(ctx, b.Pipeline.ID); err != nil {
			return err
		}
	}
	return b.q.ClearLetters(ctx, b.Pipeline.ID)
}

func fileLetters(ctx context.Context, b *batch) error {
	return b.q.FileLetters(ctx, b.Pipeline.ID, b.number)
}
