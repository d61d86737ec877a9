SELECT sum(amount) AS total FROM sales WHERE day = '{{ ds }}'
