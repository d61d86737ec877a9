package contract_test

import "strings"

func rejecting(atMost any) fields {
	return fields{"rejects": fields{"table": "bad", "at_most": atMost}}
}

// wantRejected spells the rejects as their file, line and text.
func (d *database) wantRejected(lines ...string) {
	d.Helper()
	d.want("SELECT "+d.quote("file")+", line, "+d.quote("text")+" FROM bad ORDER BY line", lines...)
}

// misfit is a number that numeric(6,2) cannot hold in any database.
const misfit = "1.00000000000000000005"

const twoBadOfFive = "id,amount\n1,1.50\n2,n/a\n3,3\n4,\"" + misfit + "\"\n5,5\n"

func rejectsAreKept(d *database) {
	d.sql("CREATE TABLE t (id int, amount numeric(6,2))")
	output := d.task().must("csv.load", plus(d.loading("id,amount\n0,0\n", "append"), rejecting(0)))
	if output != `{"connection":"db","table":"t","row_count":1,"rejected":0,"skipped_files":0}` {
		d.Errorf("the output is %s", output)
	}
	d.wantRejected()

	output = d.task().must("csv.load", plus(d.loading(twoBadOfFive+"6,6,6\n", "append"), rejecting("50%")))
	if !strings.Contains(output, `"row_count":3,"rejected":3`) {
		d.Errorf("the output is %s", output)
	}
	d.want("SELECT id FROM t ORDER BY id", "0", "1", "3", "5")
	d.wantRejected("in.csv|3|2,n/a", `in.csv|5|4,"`+misfit+`"`, "in.csv|7|6,6,6")
	d.want("SELECT COUNT(*) FROM bad WHERE reason LIKE '%amount%n/a%not a number%'", "1")

	d.sql("DELETE FROM bad")
	source := []fields{{"id": 1, "amount": "2"}, {"id": 9, "amount": "x,y"}}
	d.task().must("sql.merge", plus(rejecting(1), fields{"table": "t", "keys": "id", "source": source}))
	d.wantRejected(`∅|2|"x,y",9`)
}

func tooManyRejects(d *database) {
	d.sql("CREATE TABLE t (id int, amount numeric(6,2))", "INSERT INTO t VALUES (7, 7)")
	for _, atMost := range []any{1, "39.9%"} {
		_ = d.task().fails("csv.load", plus(d.loading(twoBadOfFive, "replace"), rejecting(atMost)), "2 of 5 rows would be rejected", "at_most", "in.csv: line 3")
	}
	_ = d.task().fails("csv.load", plus(d.loading("id,amount\n1,"+misfit, "append"), rejecting(nil)), "every one")
	_ = d.task().fails("csv.load", plus(d.loading("id,amount\n1,"+misfit, "replace"), rejecting(5)), "every one")
	_ = d.task().fails("csv.load", plus(d.loading(twoBadOfFive, "append"), fields{"rejects": fields{"table": "t"}}), "a table of their own")
	d.want("SELECT id FROM t", "7")

	// Rejects are committed with their load, or not at all.
	d.task().must("csv.load", plus(d.loading("id,amount\n8,8\n", "append"), rejecting(0)))
	_ = d.task().fails("csv.load", plus(plus(d.loading(twoBadOfFive, "append"), rejecting(2)), checks(fields{"every": "id < 5"})), "not met by 1 row")
	d.wantRejected()
}

func rejectsOfRetries(d *database) {
	d.sql("CREATE TABLE t (id int, amount numeric(6,2))")
	for i, ifExists := range []string{"append", "replace"} {
		k := d.task()
		loading := plus(d.loading(twoBadOfFive, ifExists), rejecting("40%"))
		first := k.must("csv.load", loading)
		retried := k.must("csv.load", loading)
		k.Clear()
		if cleared := k.must("csv.load", loading); retried != first || cleared != first {
			d.Errorf("the outputs are %s, %s and %s", first, retried, cleared)
		}
		d.want("SELECT COUNT(*) FROM t", "3")
		d.want("SELECT COUNT(*) FROM bad", []string{"2", "4"}[i])
	}
}
