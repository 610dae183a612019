package devstack

import "context"

// SpillRoot lets tests that run as root keep out of the system's folders.
var SpillRoot = &spillRoot

// InstallPostgres does the installing that Start would do for PostgreSQL.
func InstallPostgres(ctx context.Context, opts Options) error {
	user, err := postgresAccount()
	if err == nil {
		_, err = toolbox{dir: opts.ToolsDir, log: opts.Log}.postgres(ctx, user)
	}
	return err
}
