plan_settle: 5
