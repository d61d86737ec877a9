package load_test

import (
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/testing/sqltest"
)

func TestLongHeadingsAreShortenedAlikeInEveryFile(t *testing.T) {
	t.Parallel()
	const start = "Наименование муниципального образования"
	db := sqltest.New(t)
	k := newTask(t, db)
	k.load("id,"+start+" (код),"+start+" (сумма)\n1,007,5\n", fields{"columns": fields{start + " (сумма)": "numeric(8,2)"}})
	db.WantColumns("t", "id bigint, Наименование муниципального_01e7c401 text, Наименование муниципального_18b8c81f numeric(8,2)")
	if log := k.Log(); strings.Count(log, "is too long for the database") != 2 {
		t.Errorf("the log is %s", log)
	}
	newTask(t, db).load(strings.ToUpper(start+" (сумма),"+start+" (код)")+",id\n7.5,1.50,2\n", appended)
	db.Want(`SELECT t::text FROM t ORDER BY id`, "(1,007,5.00)\n(2,1.50,7.50)")
}
