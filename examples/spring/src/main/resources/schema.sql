CREATE TABLE customers (name VARCHAR PRIMARY KEY);
CREATE TABLE charges (id VARCHAR PRIMARY KEY, customer VARCHAR REFERENCES customers, total INT CHECK (total > 0));
