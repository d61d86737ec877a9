package load

import (
	"context"
	"fmt"
	"strconv"

	"github.com/sluice-workflows/sluice/libs/data/sqldb"
)

// appendOnce adds the rows, unless the ledger shows that an earlier attempt has.
func (j *job) appendOnce(ctx context.Context) error {
	claim, err := j.table.Claim(ctx)
	if err != nil {
		return err
	}
	entry, err := claim.Entry()
	if err != nil {
		return err
	}
	if entry != nil {
		return j.skip(ctx, entry)
	}
	target := j.target(sqldb.Load{Merge: j.spec.Merge})
	target.digest = &sqldb.Digest{}
	if err := j.fill(ctx, target); err != nil {
		return err
	}
	return claim.Enter(ctx, j.attempt, target.digest, strconv.AppendInt(nil, j.count, 10))
}

// skip gives the earlier attempt's result, or fails if the table may be wrong without a new write.
func (j *job) skip(ctx context.Context, entry *sqldb.Entry) (err error) {
	j.count, err = strconv.ParseInt(string(entry.Output), 10, 64)
	if err != nil {
		return err
	}
	done := fmt.Sprintf("appended %s to %s", sqldb.CountRows(j.count), j.table.Name())
	doubt, err := j.doubt(ctx, entry)
	if err != nil {
		return fmt.Errorf("an earlier attempt %s, and checking that failed: %w; %s", done, err, sqldb.WaysOn(j.attempt))
	}
	if doubt != "" {
		return sqldb.RefuseToSkip(j.attempt, done, doubt)
	}
	j.attempt.Log.Printf("An earlier attempt %s, so nothing was added; `sluice clear --reapply` adds them again.", done)
	return nil
}

// doubt says why the entry's rows may not be what the table needs now, or returns "".
func (j *job) doubt(ctx context.Context, entry *sqldb.Entry) (string, error) {
	if !j.table.Exists() {
		return "the table has been dropped since", nil
	}
	if doubt := entry.UpstreamDoubt(j.attempt); doubt != "" || !entry.NeedsCheck(j.attempt) {
		return doubt, nil
	}
	lacksRows, err := j.table.HasFewerRowsThan(ctx, j.count)
	if err != nil || lacksRows {
		return "the table now has fewer rows than that", err
	}
	if entry.Input == "" {
		return "", nil
	}
	target := j.target(sqldb.Load{Merge: j.spec.Merge})
	target.digest = &sqldb.Digest{}
	target.comparing = true
	if err := j.source(ctx, target); err != nil {
		return "", err
	}
	if entry.InputChanged(target.digest) {
		return "its source or its table has changed since", nil
	}
	return "", nil
}
