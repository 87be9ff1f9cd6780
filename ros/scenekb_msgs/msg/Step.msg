string action                        # go, pick, place or deliver
string text
string target_id
bool has_goal
geometry_msgs/PoseStamped goal
