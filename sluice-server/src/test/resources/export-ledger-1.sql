-- The export ledger of format 1, with a row that release 0.1.0 wrote. Every later release must open it: never edit it.
CREATE TABLE sluice_ledger (subscription TEXT PRIMARY KEY, format INTEGER NOT NULL, version BIGINT NOT NULL,
  epoch BIGINT NOT NULL, ahead BOOLEAN NOT NULL, snapshot BYTEA);
INSERT INTO sluice_ledger VALUES ('sluice.local.test-24.cc8479c5', 1, 4, 1, TRUE,
  X'01020106746573742d37002701001fd591a23a594085bd10613189fc276c01d6db93d20a0100000000000500000000169f4ff50581781c');
