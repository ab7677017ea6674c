pipeline: zoned
steps:
  - {id: morning, kind: trigger, schedule: 0 9 * * *, timezone: Asia/Tokyo}
  - {id: report, after: [morning], bodyKey: set, with: {value: "{{ trigger }}"}, outputKey: span}
