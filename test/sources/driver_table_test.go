package sources

func init() {
	drivers["trigger"] = func(f *fixture) driver {
		return driver{source: "table: t", publish: func() { f.mirror("t") }}
	}
	// A watermark sees no hard delete, so a rule makes each a soft one.
	drivers["watermark"] = func(f *fixture) driver {
		f.Exec(`
			CREATE TABLE t (LIKE truth INCLUDING INDEXES, gone boolean NOT NULL DEFAULT false, updated_at timestamptz DEFAULT now());
			CREATE INDEX ON t (updated_at, id);
			CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.updated_at = now(); RETURN NEW; END';
			CREATE TRIGGER touch BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION touch();
			CREATE RULE soften AS ON DELETE TO t DO INSTEAD UPDATE t SET gone = true WHERE id = OLD.id AND NOT gone`)
		return driver{
			source: "table: t, capture: watermark, updated_at: updated_at, lookback: 0s",
			where:  "NOT gone", transform: "exclude: [gone, updated_at]",
			publish: func() {
				f.mirror("t", "gone", "updated_at")
				f.Exec("UPDATE t SET gone = false WHERE gone AND id IN (SELECT id FROM truth)")
			},
		}
	}
}
