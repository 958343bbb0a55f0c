"""The task of these tests' children."""


def call_each(parent):
    parent.answer_orders(lambda function: function(parent))
